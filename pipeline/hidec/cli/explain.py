"""hidec explain."""

from pathlib import Path

from hidec.cli.predict import one_text
from hidec.cli.terminal import show, show_table
from hidec.io.cells import PATH_JOINER
from hidec.predict.explanation import Choice, explain
from hidec.predict.predictor import Predictor

SHOWN_WORDS = 5


def run(folder: Path, text: str | None) -> None:
    text, model = one_text(text), Predictor.load(folder).model
    tree, (paths, confidence, is_correction, steps) = model.taxonomy, explain(model, text)

    def named(choice: Choice | None) -> str:
        if choice is None:
            return ""
        name = "(stops here)" if choice.node == tree.end else tree.paths[choice.node][-1]
        return f"{choice.chance:4.0%} {name}"

    show(PATH_JOINER.join(paths))
    if confidence is not None:
        show(f"confidence {confidence:.2f}")
    if is_correction:
        show("This answer is a correction from a later table, and not the model's own finding.")
        return
    show()
    rows = [
        (
            tree.level[step.parent] + 1,
            named(step.choice),
            named(step.runner_up),
            ", ".join(f"{word} {x:+.1f}" for word, x in [*step.effects.items()][:SHOWN_WORDS]),
        )
        for step in steps
    ]
    show_table(("level", "choice", "next best", "words for it, in log-odds"), rows)
    if any(step.runner_up and step.runner_up.chance > step.choice.chance for step in steps):
        show()
        show("Each chance supposes the level above. The answer is chosen as a whole, so it may")
        show("stop early or pass over a likelier step.")
