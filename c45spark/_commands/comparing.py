"""The compare command."""

from .._schema.columns import plain
from .._views.comparison import Comparison
from .job import Job
from .messages import redact
from .models import open_model
from .predicting import with_reading_flags
from .printing import as_table, print_json
from .reading import read_input
from .writing import checked_export_files

_MOST_MOVES, _MOST_CLASSES = 5, 20


def compare(job: Job) -> None:
    options = job.options
    files = checked_export_files(job) if "output" in options else None
    model, other = (
        with_reading_flags(open_model(job, options[key]), options) for key in ("model", "against")
    )
    table = read_input(job, model, also_known=other._fitted.schema.features).table
    comparison = model.compare(other, table, options.get("weight_col"))
    if files:
        files.replace(options["output"], comparison.toHTML().encode())
    if options.get("json"):
        print_json(comparison.toDict())
        return
    print(_as_text(comparison))
    if files:
        print(f"\nWrote the comparison to {redact(options['output'], options)}")


def _as_text(comparison: Comparison) -> str:
    parts = [f"From --against to --model, {comparison._headline()}."]
    transitions, metrics = comparison.transitions, comparison.metrics
    if transitions is not None and len(transitions) <= _MOST_CLASSES:
        named = transitions.rename(index=plain, columns=plain)
        parts.append(as_table(named.itertuples(), ["against \\ model", *named.columns]))
    if metrics is not None:
        parts.append(as_table(metrics.itertuples(), ["metric", "model", "against"]))
    for move in comparison._changed_moves().head(_MOST_MOVES).to_dict("records"):
        sides = (
            f"  {word} {_in_words(move[prediction])}" + (f", where {where}" if where else "")
            for word, prediction, where in (
                ("from", "otherPrediction", move["otherConditions"]),
                ("to  ", "prediction", move["conditions"]),
            )
        )
        parts.append("\n".join([f"Rows that change: {move['changed']:,.0f}", *sides]))
    return "\n\n".join(parts)


def _in_words(prediction: str | float) -> str:
    return f"{prediction:.6g}" if isinstance(prediction, float) else plain(prediction)
