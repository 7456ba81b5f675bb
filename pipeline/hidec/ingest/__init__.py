"""From a user's tables to a corpus.

    file -> Table -> guess.suggest_layout -> Layout
                     rows.parse(Table, Layout) -> rows -> Corpus

Only `guess` looks at several rows to decide what a cell means. `sources` reads the tables of one
command, and applies the user's corrections and relabelling.
"""
