import http.client
import json
import os
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import unquote_plus

import pytest
from aws_lambda_powertools.utilities.data_classes import SQSEvent
from botocore.exceptions import ClientError

from rag_cli.local.aws import LocalAws
from rag_cli.local.ingest_worker import EventSource
from rag_cli.local.resources import create_resources, local_client
from rag_core.errors import UnavailableError

PAGE = "http://127.0.0.1:8000"
SIGNED = "X-Amz-Signature=abc"


def connect(aws, stack="test"):
    names = create_resources(aws.url, stack)
    return SimpleNamespace(
        url=aws.url,
        table=names["TABLE_NAME"],
        bucket=names["DOCUMENTS_BUCKET"],
        queue=names["QUEUE_URL"],
        names=names,
        **{service: local_client(service, aws.url) for service in ("s3", "sqs", "ssm", "dynamodb")},
    )


@pytest.fixture(scope="module")
def server():
    with LocalAws(None, page_origins=[PAGE]) as aws:
        yield aws


@pytest.fixture(scope="module")
def stack(server):
    return connect(server)


def item_key(name):
    return {"pk": {"S": name}, "sk": {"S": "-"}}


def send(stack, method, path, headers, body=None):
    with closing(http.client.HTTPConnection(stack.url.removeprefix("http://"))) as connection:
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        return response.status, response.headers, response.read()


def test_creating_resources_again_changes_nothing(stack):
    assert create_resources(stack.url, "test") == stack.names
    attributes = stack.sqs.get_queue_attributes(QueueUrl=stack.queue, AttributeNames=["All"])["Attributes"]
    assert json.loads(attributes["RedrivePolicy"])["deadLetterTargetArn"] == stack.names["DEAD_LETTER_QUEUE_ARN"]


def test_puts_and_deletes_of_awkward_keys_reach_the_queue(server):
    stack = connect(server, "events")
    keys = ["手册/a b+c%20#?.md", "a//b.txt", "root.txt", "folder/"]
    for key in keys:
        stack.s3.put_object(Bucket=stack.bucket, Key=key, Body=key.encode())
        assert stack.s3.get_object(Bucket=stack.bucket, Key=key)["Body"].read() == key.encode()
        stack.s3.delete_object(Bucket=stack.bucket, Key=key)

    messages = stack.sqs.receive_message(QueueUrl=stack.queue, MaxNumberOfMessages=10)["Messages"]
    records = [record for message in messages for record in json.loads(message["Body"]).get("Records", [])]
    assert [(record["eventName"], unquote_plus(record["s3"]["object"]["key"])) for record in records] == [
        (event, key) for key in keys for event in ("ObjectCreated:Put", "ObjectRemoved:Delete")
    ]


def test_conditional_writes_are_atomic_while_a_long_poll_waits(stack):
    queue = stack.sqs.create_queue(QueueName="idle")["QueueUrl"]

    def wins(attempt):
        try:
            stack.dynamodb.put_item(
                TableName=stack.table,
                Item=item_key(f"lease{attempt // 8}"),
                ConditionExpression="attribute_not_exists(pk)",
            )
        except ClientError:
            return False
        return True

    with ThreadPoolExecutor(9) as pool:
        poll = pool.submit(stack.sqs.receive_message, QueueUrl=queue, WaitTimeSeconds=20)
        assert sum(pool.map(wins, range(160))) == 20
        assert not poll.done()
        stack.sqs.send_message(QueueUrl=queue, MessageBody="wake", DelaySeconds=1)
        assert poll.result()["Messages"][0]["Body"] == "wake"


def test_a_queue_counts_its_waiting_delayed_and_received_messages(stack):
    queue = stack.sqs.create_queue(QueueName="counted")["QueueUrl"]
    for delay in (0, 0, 0, 0, 600, 600):
        stack.sqs.send_message(QueueUrl=queue, MessageBody="x", DelaySeconds=delay)
    stack.sqs.receive_message(QueueUrl=queue)
    counts = stack.sqs.get_queue_attributes(QueueUrl=queue, AttributeNames=["All"])["Attributes"]
    assert [counts[f"ApproximateNumberOfMessages{kind}"] for kind in ("", "Delayed", "NotVisible")] == ["3", "2", "1"]


def test_the_event_source_deletes_only_what_the_handler_finished(stack):
    queue = stack.sqs.create_queue(QueueName="fed", Attributes={"VisibilityTimeout": "0"})["QueueUrl"]
    for body in ("good", "bad"):
        stack.sqs.send_message(QueueUrl=queue, MessageBody=body)
    arn = stack.sqs.get_queue_attributes(QueueUrl=queue, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
    seen = []

    def handler(event, context):
        assert context.get_remaining_time_in_millis() > 60_000
        records = SQSEvent(event).records
        seen.append([(r.body, r.attributes.approximate_receive_count, r.event_source_arn == arn) for r in records])
        return {
            "batchItemFailures": [{"itemIdentifier": r["messageId"]} for r in event["Records"] if r["body"] == "bad"]
        }

    source = EventSource(stack.sqs, queue, handler)
    source.deliver()
    source.deliver()
    assert seen == [[("good", "1", True), ("bad", "1", True)], [("bad", "2", True)]]


@pytest.mark.parametrize(
    ("method", "path", "headers", "status"),
    [
        ("GET", f"/page.html?{SIGNED}", {}, 200),
        ("GET", f"/page.html?{SIGNED}", {"Origin": PAGE}, 200),
        ("GET", f"/page.html?{SIGNED}", {"Sec-Fetch-Site": "same-site"}, 200),
        ("OPTIONS", "", {"Origin": PAGE}, 200),
        ("GET", f"/page.html?{SIGNED}", {"Host": "rebound.example"}, 403),
        ("GET", f"/page.html?{SIGNED}", {"Host": "localhost.example"}, 403),
        ("GET", f"/page.html?{SIGNED}", {"Origin": "https://other.example"}, 403),
        ("GET", f"/page.html?{SIGNED}", {"Origin": "http://127.0.0.1:3000"}, 403),
        ("POST", "", {"Origin": "null", "Content-Type": "multipart/form-data"}, 403),
        ("GET", "/page.html", {"Sec-Fetch-Site": "cross-site"}, 403),
        ("GET", f"?{SIGNED}", {"Origin": PAGE}, 403),
        ("DELETE", f"/page.html?{SIGNED}", {"Origin": PAGE}, 403),
        ("PUT", f"/x?{SIGNED}", {"Origin": PAGE, "X-Amz-Target": "AmazonSSM.GetParameter"}, 403),
    ],
)
def test_only_the_chat_page_gets_in_from_a_browser(stack, method, path, headers, status):
    stack.s3.put_object(Bucket=stack.bucket, Key="page.html", Body=b"<p>", ContentType="text/html")
    got, reply_headers, _ = send(stack, method, f"/{stack.bucket}{path}", headers)
    assert got == status
    if status == 200:
        assert reply_headers["Access-Control-Allow-Origin"] == headers.get("Origin")
        assert reply_headers["Content-Security-Policy"] == "sandbox"


def test_the_page_can_upload_with_a_presigned_form(stack):
    fields = stack.s3.generate_presigned_post(stack.bucket, "库/上传.txt")["fields"]
    parts = [f'name="{name}"\r\n\r\n{value}' for name, value in fields.items()]
    parts.append('name="file"; filename="a.txt"\r\n\r\n内容')
    body = "".join(f"--B\r\nContent-Disposition: form-data; {part}\r\n" for part in parts) + "--B--\r\n"
    headers = {"Origin": PAGE, "Content-Type": "multipart/form-data; boundary=B"}

    assert send(stack, "POST", f"/{stack.bucket}", headers, body.encode())[0] == 204
    assert stack.s3.get_object(Bucket=stack.bucket, Key="库/上传.txt")["Body"].read() == "内容".encode()


def snapshot(stack):
    objects = {}
    for entry in stack.s3.list_objects_v2(Bucket=stack.bucket)["Contents"]:
        stored = stack.s3.get_object(Bucket=stack.bucket, Key=entry["Key"])
        facts = [stored[name] for name in ("ETag", "LastModified", "Metadata", "ContentType")]
        objects[entry["Key"]] = [stored["Body"].read(), *facts]
    items = {item["pk"]["S"]: item for item in stack.dynamodb.scan(TableName=stack.table)["Items"]}
    parameters = stack.ssm.get_parameters_by_path(Path="/app", Recursive=True, WithDecryption=True)["Parameters"]
    return objects, items, {parameter["Name"]: parameter["Value"] for parameter in parameters}


def write_in_every_way(stack):
    s3, dynamodb, bucket, table = stack.s3, stack.dynamodb, stack.bucket, stack.table
    for key in ("库/a.md", "gone", "gone-too"):
        s3.put_object(Bucket=bucket, Key=key, Body=b"\xff\x00", Metadata={"by": "me"}, ContentType="text/markdown")
    s3.copy_object(Bucket=bucket, Key="copy", CopySource={"Bucket": bucket, "Key": "库/a.md"})
    s3.delete_object(Bucket=bucket, Key="gone")
    s3.delete_objects(Bucket=bucket, Delete={"Objects": [{"Key": "gone-too"}]})
    upload = {"Bucket": bucket, "Key": "parts"}
    upload["UploadId"] = s3.create_multipart_upload(**upload)["UploadId"]
    part = {"PartNumber": 1, "ETag": s3.upload_part(**upload, PartNumber=1, Body=b"part")["ETag"]}
    s3.complete_multipart_upload(**upload, MultipartUpload={"Parts": [part]})

    values = {"b": {"B": b"\xff"}, "m": {"M": {"l": {"L": [{"N": "1.5"}, {"NULL": True}]}}}, "s": {"SS": ["中"]}}
    puts = [{"PutRequest": {"Item": item_key(name) | values}} for name in ("kept", "gone")]
    dynamodb.batch_write_item(RequestItems={table: puts})
    add = {"TableName": table, "UpdateExpression": "ADD n :n", "ExpressionAttributeValues": {":n": {"N": "2"}}}
    dynamodb.update_item(Key=item_key("counted"), **add)
    delete = {"Delete": {"TableName": table, "Key": item_key("gone")}}
    dynamodb.transact_write_items(TransactItems=[delete, {"Update": add | {"Key": item_key("counted")}}])
    fails = {"TableName": table, "Key": item_key("absent"), "ConditionExpression": "attribute_exists(pk)"}
    with pytest.raises(ClientError, match="TransactionCanceled"):
        dynamodb.transact_write_items(
            TransactItems=[{"Update": add | {"Key": item_key("counted")}}, {"ConditionCheck": fails}]
        )

    for name in ("/app/config/kept", "/app/config/gone"):
        stack.ssm.put_parameter(Name=name, Value="值", Type="String")
    stack.ssm.delete_parameter(Name="/app/config/gone")
    stack.ssm.put_parameter(Name="/app/secrets/key", Value="sk-never-on-disk", Type="SecureString")


def test_everything_but_secrets_survives_kill_9(tmp_path):
    with LocalAws(tmp_path) as aws:
        stack = connect(aws)
        write_in_every_way(stack)
        objects, items, parameters = snapshot(stack)
        assert (set(objects), set(items)) == ({"库/a.md", "copy", "parts"}, {"kept", "counted"})
        assert items["counted"]["n"] == {"N": "4"}
        assert parameters.pop("/app/secrets/key") == "sk-never-on-disk"

        os.killpg(aws.child.pid, signal.SIGKILL)
        while not aws.child.has_exited:
            time.sleep(0.01)
        assert not any(b"sk-never-on-disk" in path.read_bytes() for path in tmp_path.iterdir())
        aws.child.start()

        assert snapshot(stack) == (objects, items, parameters)
        assert create_resources(aws.url, "test") == stack.names


def test_a_newer_format_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "state.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(UnavailableError, match="newer agentic-rag"), LocalAws(tmp_path):
        pass
