"""Start a fit with no executor, and let two join while it waits."""

from pyspark.sql import SparkSession

from c45spark import C45Classifier

settings = {
    "spark.dynamicAllocation.enabled": True,
    "spark.dynamicAllocation.shuffleTracking.enabled": True,
    "spark.dynamicAllocation.initialExecutors": 0,
    "spark.executor.cores": 1,
}
spark = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
context = spark.sparkContext._jsc.sc()
assert context.getExecutorIds().size() == 0
rows = spark.range(0, 1_500_000, 1, 6).selectExpr("id % 200 as x", "id % 200 > 19 as label")
assert C45Classifier().fit(rows).toText().startswith("x <= 19: false (150000.0)")
context.listenerBus().waitUntilEmpty()
status = spark.sparkContext.statusTracker()
stages = [stage for job in status.getJobIdsForGroup() for stage in status.getJobInfo(job).stageIds]
sizes = [status.getStageInfo(stage).numCompletedTasks for stage in stages]
assert sizes.count(6) >= 3, sizes  # The read, the histograms and the thresholds.
print(f"{context.getExecutorIds().size()} executors")
