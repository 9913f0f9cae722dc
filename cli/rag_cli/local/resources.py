"""The table, buckets and queues of template.yaml, created in the local AWS."""

import functools
import json
from typing import Any

import yaml
from botocore.config import Config

from rag_cli.local import bundled
from rag_cli.local.aws import REGION
from rag_core.services import local_session

Properties = dict[str, Any]


@functools.cache
def local_client(service: str, aws_url: str) -> Any:
    """A client that uses none of the user's credentials, profile or proxies."""
    session: Any = local_session(REGION)
    return session.client(service, endpoint_url=aws_url, config=Config(proxies={}))


def create_resources(aws_url: str, stack_name: str) -> dict[str, str]:
    """Create whatever is missing, and return the environment variables that name it all."""
    declared = declared_resources()
    table, documents, artifacts = f"{stack_name}-table", f"{stack_name}-documents", f"{stack_name}-artifacts"
    _create_table(local_client("dynamodb", aws_url), table, declared["Table"])

    sqs = local_client("sqs", aws_url)
    _, dead_letter_arn = _create_queue(sqs, f"{stack_name}-dead-letters", declared["DeadLetterQueue"])
    queue_url, queue_arn = _create_queue(sqs, f"{stack_name}-ingest", declared["IngestQueue"], dead_letter_arn)

    s3 = local_client("s3", aws_url)
    _create_bucket(s3, documents, declared["DocumentsBucket"], queue_arn)
    _create_bucket(s3, artifacts, declared["ArtifactsBucket"], queue_arn)
    return {
        "STACK_NAME": stack_name,
        "AWS_REGION": REGION,
        "TABLE_NAME": table,
        "DOCUMENTS_BUCKET": documents,
        "ARTIFACTS_BUCKET": artifacts,
        "QUEUE_URL": queue_url,
        "DEAD_LETTER_QUEUE_ARN": dead_letter_arn,
        "LOCAL_AWS_URL": aws_url,
    }


class _TemplateLoader(yaml.SafeLoader):
    """Reads !Ref and its like as None: no property that matters here is computed."""


_TemplateLoader.add_multi_constructor("!", lambda *_: None)


@functools.cache
def declared_resources() -> dict[str, Properties]:
    template = yaml.load(bundled.TEMPLATE.read_text(encoding="utf-8"), _TemplateLoader)
    return {name: resource.get("Properties", {}) for name, resource in template["Resources"].items()}


def _create_table(dynamodb: Any, name: str, declared: Properties) -> None:
    if name not in dynamodb.list_tables()["TableNames"]:
        fields = ("BillingMode", "AttributeDefinitions", "KeySchema", "GlobalSecondaryIndexes")
        dynamodb.create_table(TableName=name, **{field: declared[field] for field in fields if field in declared})
        return
    # A table kept from an earlier release may lack an index.
    present = dynamodb.describe_table(TableName=name)["Table"].get("GlobalSecondaryIndexes", [])
    for index in declared.get("GlobalSecondaryIndexes", []):
        if all(index["IndexName"] != other["IndexName"] for other in present):
            dynamodb.update_table(
                TableName=name,
                AttributeDefinitions=declared["AttributeDefinitions"],
                GlobalSecondaryIndexUpdates=[{"Create": index}],
            )


def _create_queue(sqs: Any, name: str, declared: Properties, dead_letter_arn: str = "") -> tuple[str, str]:
    attributes = {field: str(declared[field]) for field in ("VisibilityTimeout", "MessageRetentionPeriod")}
    if "RedrivePolicy" in declared:
        attributes["RedrivePolicy"] = json.dumps(declared["RedrivePolicy"] | {"deadLetterTargetArn": dead_letter_arn})
    url = sqs.create_queue(QueueName=name)["QueueUrl"]
    sqs.set_queue_attributes(QueueUrl=url, Attributes=attributes)
    return url, sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]


def _create_bucket(s3: Any, name: str, declared: Properties, queue_arn: str) -> None:
    # Versioning stays off whatever the template says: with it, moto sends no event for a deletion.
    s3.create_bucket(Bucket=name)
    if "CorsConfiguration" in declared:
        rules = [
            {field: rule[field] for field in ("AllowedMethods", "AllowedOrigins", "AllowedHeaders") if field in rule}
            for rule in declared["CorsConfiguration"]["CorsRules"]
        ]
        s3.put_bucket_cors(Bucket=name, CORSConfiguration={"CORSRules": rules})
    events = [rule["Event"] for rule in declared.get("NotificationConfiguration", {}).get("QueueConfigurations", [])]
    # Configuring it again would queue another test event.
    if events and not s3.get_bucket_notification_configuration(Bucket=name).get("QueueConfigurations"):
        configuration = {"QueueConfigurations": [{"QueueArn": queue_arn, "Events": events}]}
        s3.put_bucket_notification_configuration(Bucket=name, NotificationConfiguration=configuration)
