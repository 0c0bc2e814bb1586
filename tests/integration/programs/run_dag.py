"""Run the DAG for a month of 2026, and note which tasks succeed."""

import json
import sys
from datetime import UTC, datetime
from pathlib import Path

sys.path.insert(0, sys.argv[1])
from retrain_dag import dag

run = dag.test(logical_date=datetime(2026, int(sys.argv[2]) + 1, 1, tzinfo=UTC))  # Its end.
succeeded = sorted(task.task_id for task in run.get_task_instances() if task.state == "success")
Path("states.json").write_text(json.dumps(succeeded))
