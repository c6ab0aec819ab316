"""`licchavi fit`."""

from licchavi_cli.console import progress_display
from licchavi_cli.options import Data, Out, Settings


def fit(data: Data, out: Out = None, *, settings: Settings) -> None:
    """Compute the collective vote and the model, without messages.

    DATA is a CSV, TSV, xlsx or Parquet table with the columns user, item and value, a user × item
    matrix, a table of comparisons, or a Polis, Tournesol or MovieLens folder.
    """
    from licchavi_cli.job import read_job
    from licchavi_cli.results import check_folder, print_vote, publish

    check_folder(out)
    job = read_job(data, settings)
    with progress_display() as progress:
        model = job.fit(progress)
    print_vote(model, job.texts)
    publish(out, model, job)
