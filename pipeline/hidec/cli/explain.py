"""hidec explain."""

from pathlib import Path

from hidec.cli.predict import one_text
from hidec.cli.terminal import show, show_table
from hidec.core.errors import DataError
from hidec.core.texts import Texts
from hidec.io.cells import PATH_JOINER
from hidec.predict.explanation import Choice, explain
from hidec.predict.predictor import Predictor

SHOWN_WORDS = 5


def run(folder: Path, text: str | None) -> None:
    if not (text := one_text(text)).strip():
        raise DataError("the text is blank")
    model = Predictor.load(folder).model
    tree, prediction = model.taxonomy, model.predict(Texts.of([text]))

    def named(choice: Choice | None) -> str:
        if choice is None:
            return ""
        name = "(stops here)" if choice.node == tree.end else tree.paths[choice.node][-1]
        return f"{choice.chance:4.0%} {name}"

    show(PATH_JOINER.join(tree.paths_of(prediction.sets)[0]))
    show(f"confidence {prediction.confidence[0]:.2f}")
    if model.keeps_correction(prediction, Texts.of([text]))[0]:
        show("This answer is a correction from a later table. The chances are the model's own.")
    show()
    steps = explain(model, text, prediction.sets)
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
        show("Each chance supposes the level above. The answer is chosen as a whole, for the best")
        show("expected F1, so it may stop early or pass over a likelier step.")
