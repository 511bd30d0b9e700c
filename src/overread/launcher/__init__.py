"""Running a project's own Airflow on one machine: in this process, or as servers."""
