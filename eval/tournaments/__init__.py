"""Many agents on duplicate deals: the schedule, the jobs, the tally and the report."""
