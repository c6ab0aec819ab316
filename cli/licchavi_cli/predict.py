"""`licchavi predict`."""

from pathlib import Path
from typing import Annotated

import typer

from licchavi_cli.console import print_table, say
from licchavi_cli.options import Columns, Loss, pairs


def predict(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    answers: Annotated[Path, typer.Argument(metavar="ANSWERS")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write every prediction to this CSV file.")
    ] = None,
    top: Annotated[int, typer.Option(min=0, help="How many predictions to print.")] = 50,
    facts: Annotated[
        list[str] | None,
        typer.Option("--fact", metavar="NAME=VALUE", help="A fact about you, such as age=40."),
    ] = None,
    new_items: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="For a feature model: predict these items instead."),
    ] = None,
    columns: Columns = None,
    loss: Loss = None,
) -> None:
    """Predict someone's answers from a published model, and say what to ask them next.

    DIR is the folder of a model. ANSWERS is a table with the columns item and value, or item_a,
    item_b and value, and optionally user.
    """
    from licchavi import files
    from licchavi.frames import SCORES_FILE
    from licchavi.losses import load_loss
    from licchavi.newcomers import predict_newcomers
    from licchavi.published import PublishedModel

    model = PublishedModel.load(folder)
    task = model.task
    table = files.read_answers(answers, scale=task.scale, columns=pairs(columns, "--column"))
    result = predict_newcomers(
        model,
        table,
        facts=pairs(facts, "--fact"),
        loss=load_loss(loss) if loss else None,
        new_items=files.read_item_features(new_items) if new_items else None,
    )
    if result.unknown:
        say(f"Left out items that the model does not know: {', '.join(result.unknown[:10])}")
    scores = (folder if folder.is_dir() else folder.parent) / SCORES_FILE
    texts = files.read_items(scores) if scores.is_file() else {}

    header = ["item", "prediction", "sd", "low", "high", "answered", "text" * any(texts.values())]
    for user, rows in result.predictions.groupby("user", sort=False):
        shown = rows.head(top).drop(columns="user").itertuples(index=False)
        title = f"Predictions for {user!s}" if user else "Predictions"
        print_table(
            f"{title}, best first (low to high is a 90% interval; {min(top, len(rows)):,} of "
            f"{len(rows):,} items)",
            header,
            ([*row[:-1], "yes" * row[-1], texts.get(row[0], "")] for row in shown),
        )
        if question := result.next_questions[str(user)]:
            named = (f"{item} ({texts[item]})" if texts.get(item) else item for item in question)
            say()
            say(f"Most informative to ask next: {' against '.join(named)}")
    if out is not None:
        frame = result.predictions if "user" in table else result.predictions.drop(columns="user")
        files.write_csv(frame, out, private=True)
        say(f"Wrote {out}")
