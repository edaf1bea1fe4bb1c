"""Spark SQL's side of spark.py: `spark-submit spark_sql.py JOB SOURCE TARGET PARTS` writes sorted parts of text."""

import sys

from pyspark.sql import SparkSession

QUERIES = {
    "word-count": """
        select concat(word, '\\t', n) from (
            select word, count(*) n from (select explode(split(upper(value), ' ')) word from lines) group by word)
        order by word""",
    "total-sort": "select value from lines order by value",
}


def main(job: str, source: str, target: str, parts: str) -> None:
    spark = SparkSession.builder.getOrCreate()
    # The default of 200 is for far more cores, and Java's own upper case is quicker than ICU's.
    spark.conf.set("spark.sql.shuffle.partitions", parts)
    spark.conf.set("spark.sql.icu.caseMappings.enabled", "false")
    spark.read.text(source).createTempView("lines")
    spark.sql(QUERIES[job]).write.text(target)


if __name__ == "__main__":
    main(*sys.argv[1:])
