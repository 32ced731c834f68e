import mrhost
from logic import browser


@mrhost.pipeline
def query(job: mrhost.Pipeline) -> None:
    requests = job.table().filter("status = 200").with_columns(browser=browser)
    requests.group_by("browser").aggregate(requests="count(*)").output()
