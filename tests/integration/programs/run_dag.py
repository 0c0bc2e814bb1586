"""Run the DAG for January, which promotes, and then refit it for February, which a gate rejects."""

import importlib
import json
import sys
from datetime import UTC, datetime
from pathlib import Path

sys.path.insert(0, sys.argv[1])
import retrain_dag

states = []
for month, floor in ((1, 0.6), (2, 0.999)):
    Path("job.toml").write_text(
        f'input = "{sys.argv[2]}"\nlabel = "repaid"\nholdout_key = ["loan_id"]\n'
        f"[gates]\nmin_accuracy = {floor}\n"
    )
    if month == 2:
        config = retrain_dag.CONFIG
        config.write_text(config.read_text().replace("refit = false", "refit = true"))
    dag = importlib.reload(retrain_dag).dag
    run = dag.test(logical_date=datetime(2026, month + 1, 1, tzinfo=UTC))  # the interval's end
    states.append(
        sorted(task.task_id for task in run.get_task_instances() if task.state == "success")
    )
Path("states.json").write_text(json.dumps(states))
