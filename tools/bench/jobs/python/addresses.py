import mrhost
from logic import street


@mrhost.pipeline
def query(job: mrhost.Pipeline) -> None:
    deliveries = job.table().filter("country = 'US'").with_columns(street=street)
    deliveries.group_by("street").aggregate(deliveries="count(*)").output()
