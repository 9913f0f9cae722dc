"""The built artifacts with the template's own environment, nothing marked local, and Serverless's rules for search.

Every AWS and OpenSearch call that they make is then held against the template's roles.
"""

import io
import json
import threading
import zipfile
from contextlib import ExitStack, contextmanager
from fnmatch import fnmatchcase
from types import SimpleNamespace

import httpx2
import pytest

from rag_chat.access.keys import ApiKeys
from rag_core.documents import document_id
from rag_core.work_queue import Visit
from tests.deploy.cloudformation import Stack
from tests.deploy.iam import AwsRecorder, Call, allows, as_list
from tests.deploy.runtime import invoke, needs_lambdas_platform
from tests.support.chat_server import ChatClient
from tests.support.model_server import ModelServer, Reply, search, sensible
from tests.support.serverless_proxy import ServerlessProxy
from tests.support.stack import wait_until

pytestmark = [pytest.mark.packaging, needs_lambdas_platform]

ROLES = {"CHAT": "ChatRole", "INGEST": "IngestRole"}
DOMAIN = "arn:aws:es:us-east-1:123456789012:domain/team"
LOCKS = "分布式 锁.md"
PDF = (
    b"%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
    b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources<</Font<</F"
    b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj\n"
    b"4 0 obj<</Length 54>>stream\nBT /F 12 Tf 72 700 Td (Annual leave is 15 days.) Tj ET\nendstream endobj\n"
    b"trailer<</Root 1 0 R>>\n%%EOF\n"
)


def word_file(text):
    schemas = "http://schemas.openxmlformats.org"
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("[Content_Types].xml", f'<Types xmlns="{schemas}/package/2006/content-types"/>')
        archive.writestr(
            "word/document.xml",
            f'<w:document xmlns:w="{schemas}/wordprocessingml/2006/main">'
            f"<w:body><w:p><w:r><w:t>{text}</w:t></w:r></w:p></w:body></w:document>",
        )
    return file.getvalue()


# One file for each native parser.
FILES = {
    LOCKS: "# Redis 分布式锁\n\n锁到期后自动释放，需要看门狗续期。\n".encode(),
    "leave.pdf": PDF,
    "travel.docx": word_file("Hotels are refunded up to 500 yuan."),
    "old.txt": b"This note is about to be deleted.",
}


@contextmanager
def polling(local, url):
    """Feed both queues to the function, as Lambda's event source mappings do."""
    queue = local.services.environment.queue_url
    dead_letters = f"{queue.rpartition('/')[0]}/{local.variables['DEAD_LETTER_QUEUE_ARN'].rpartition(':')[2]}"
    ended = threading.Event()

    def poll():
        while not ended.wait(0.2):
            for source in (queue, dead_letters):
                if records := local.receive(source):
                    failed = {each["itemIdentifier"] for each in invoke(url, {"Records": records})["batchItemFailures"]}
                    for record in (record for record in records if record["messageId"] not in failed):
                        local.services.sqs.delete_message(QueueUrl=source, ReceiptHandle=record["receiptHandle"])

    thread = threading.Thread(target=poll, daemon=True)
    thread.start()
    try:
        yield dead_letters
    finally:
        ended.set()
        thread.join()


@pytest.fixture(scope="module")
def deployed(template, runtime, new_stack, aws_url, opensearch_url, tmp_path_factory):
    """Running, with FILES uploaded through the API and indexed."""
    logs = tmp_path_factory.mktemp("logs")
    with ExitStack() as running:
        start = running.enter_context
        model, aws = start(ModelServer()), start(AwsRecorder(aws_url))
        proxy = start(ServerlessProxy(opensearch_url, 2, wake_delay=1, secrets=dict.fromkeys(ROLES, "testing")))
        local = start(new_stack(model))
        given = local.services.environment
        names = {
            "Table": given.table_name,
            "DocumentsBucket": given.documents_bucket,
            "ArtifactsBucket": given.artifacts_bucket,
            "IngestQueue": given.queue_url,
            "DeadLetterQueue": given.dead_letter_queue_arn.rpartition(":")[2],
        }
        parameters = {"OpenAIBaseUrl": model.url, "RerankUrl": f"{model.url}/rerank"}
        stack = Stack(template, given.stack_name, names, **parameters)
        local.services.providers.store_key("openai-api-key", "the-stored-key")
        local.services.ssm.put_parameter(Name=stack["ClientIdParameter"]["Name"], Value="page", Type="String")
        local.configure(rerank_model="scripted-reranker")

        def launch(how, function, access_key):
            variables = stack[function]["Environment"]["Variables"] | {
                "OPENSEARCH_ENDPOINT": proxy.url,
                "OIDC_ISSUER": model.url,
                "AWS_ENDPOINT_URL": aws.url,
                "AWS_REGION": "us-east-1",
                "AWS_ACCESS_KEY_ID": access_key,
                "AWS_SECRET_ACCESS_KEY": "testing",
                "AWS_SESSION_TOKEN": "testing",
                "AWS_LAMBDA_FUNCTION_TIMEOUT": str(stack[function]["Timeout"]),
            }
            return start(how(function, stack[function]["Handler"], variables, logs / f"{function}.log"))

        dead_letters = start(polling(local, launch(runtime.emulated, "IngestFunction", "INGEST")))
        url = launch(runtime.web_server, "ChatFunction", "CHAT")
        chat = start(ChatClient(url, ApiKeys(local.services.table).create("test", read="*", write="*")[1]))
        for path, content in FILES.items():
            upload(chat, path, content)
        wait_until(lambda: list(statuses(chat).values()).count("ready") == len(FILES), 90)
        domain = Stack(template, given.stack_name, names, OpenSearchEndpoint=proxy.url, OpenSearchArn=DOMAIN)
        yield SimpleNamespace(
            chat=chat, model=model, aws=aws, proxy=proxy, local=local, logs=logs,
            stack=stack, domain=domain, dead_letters=dead_letters,
        )  # fmt: skip


def upload(chat, path, content):
    wanted = {"library_id": "team", "files": [{"path": path, "size": len(content)}]}
    (form,) = chat.post("/api/uploads", json=wanted).raise_for_status().json()["uploads"]
    httpx2.post(form["url"], data=form["fields"], files={"file": content}, trust_env=False).raise_for_status()


def statuses(chat):
    return {each["key"]: each["status"] for each in chat.get("/api/documents").raise_for_status().json()["documents"]}


def test_an_upload_is_cited_in_an_answer_that_streams_through_a_slow_wake(deployed):
    seen_the_passages = threading.Event()
    deployed.proxy.scale_to_zero()
    deployed.model.script(
        Reply(calls=[search("Redis 分布式锁 续期")]),
        lambda _: Reply("需要看门狗续期 [1]。" if seen_the_passages.wait(20) else "The stream was held back."),
    )
    events = {}
    with deployed.chat.asking("Redis 锁到期了怎么办？", mode="agent") as stream:
        for event in stream:
            events[event["type"]] = event
            if event["type"] == "search_result":
                seen_the_passages.set()
    assert events["done"]["answer"] == "需要看门狗续期 [1]。"
    assert [source["key"] for source in events["sources"]["sources"]] == [f"team/{LOCKS}"]
    assert set(deployed.model.authorizations) == {"Bearer the-stored-key"}


@pytest.mark.parametrize(("path", "words"), [("leave.pdf", "15 days"), ("travel.docx", "500 yuan")])
def test_the_native_parsers_work_in_the_artifact(deployed, path, words):
    assert words in deployed.chat.get(f"/api/documents/{document_id(f'team/{path}')}/text").json()["text"]


def test_only_the_page_and_the_adapters_health_check_need_no_key(deployed):
    health = deployed.stack["ChatFunction"]["Environment"]["Variables"]["AWS_LWA_READINESS_CHECK_PATH"]
    with ChatClient(deployed.chat.base_url) as stranger:
        assert [stranger.get(path).status_code for path in (health, "/", "/api/documents")] == [200, 200, 401]


@pytest.fixture(scope="module")
def exercised(deployed):
    """After every route that touches AWS, a retry, a dead letter and a deletion."""
    chat, model, local = deployed.chat, deployed.model, deployed.local
    model.play = sensible
    # As if a sweep had come between chat's two reads.
    swept = local.document("team/old.txt")
    text = f"{swept.id}/{swept.live.id}/text.json.gz"
    local.services.s3.delete_object(Bucket=local.services.environment.artifacts_bucket, Key=text)
    assert chat.get(f"/api/documents/{swept.id}/text").status_code == 404
    opening = chat.ask("年假有几天？", mode="auto")[0]
    conversation = f"/api/conversations/{opening['conversation_id']}"
    document, old = (f"/api/documents/{document_id(f'team/{path}')}" for path in (LOCKS, "old.txt"))
    chat.ask("And hotels?", conversation_id=opening["conversation_id"])
    for method, path, body in [
        ("POST", "/api/wake", None),
        ("POST", "/api/search", {"query": "leave"}),
        ("POST", "/v1/chat/completions", {"model": "standard", "messages": [{"role": "user", "content": "leave"}]}),
        ("POST", f"/api/chat/{opening['message_id']}/stop", None),
        ("PUT", f"{conversation}/turns/{opening['message_id']}/feedback", {"rating": "up"}),
        ("PATCH", conversation, {"title": "Leave"}),
        *(("GET", path, None) for path in ("/api/me", "/api/libraries", "/api/conversations", conversation)),
        *(("GET", path, None) for path in (f"{conversation}/export", document, f"{document}/text")),
        ("DELETE", conversation, None),
        ("POST", f"{document}/retry", None),
        ("DELETE", old, None),
    ]:
        reply = chat.request(method, path, json=body)
        assert reply.is_success, (method, path, reply.text)
    assert httpx2.get(chat.get(f"{document}/original").json()["url"], trust_env=False).content == FILES[LOCKS]
    # A token makes chat look up its sign-in client.
    assert chat.get("/api/me", headers={"Authorization": "Bearer expired"}).status_code == 401

    model.embedding_status = lambda request: 503 if "unlucky" in str(request["input"]) else 200
    upload(chat, "unlucky.txt", b"An unlucky file.")
    wait_until(lambda: any(call.action == "sqs:ChangeMessageVisibility" for _, call in deployed.aws.calls), 60)
    letter = Visit(key="team/unlucky.txt").model_dump_json()
    local.services.sqs.send_message(QueueUrl=deployed.dead_letters, MessageBody=letter)
    wait_until(lambda: '"DeadLetters"' in (deployed.logs / "IngestFunction.log").read_text(), 60)
    wait_until(lambda: local.document("team/old.txt") is None, 60)
    return deployed


def test_the_roles_allow_every_aws_call(exercised):
    calls = {(ROLES[signer], call) for signer, call in exercised.aws.calls}
    statements = exercised.stack.statements
    assert [(role, call) for role, call in calls if not any(allows(each, call) for each in statements(role))] == []


@pytest.mark.parametrize("access_key", ROLES)
def test_the_roles_grant_no_action_that_goes_unused(exercised, access_key):
    # Lambda itself makes these calls, or they are checked below.
    elsewhere = ("logs:", "aoss:", "sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes")
    calls = {call for signer, call in exercised.aws.calls if signer == access_key}
    unused = [
        (statement["Sid"], action)
        for statement in exercised.stack.statements(ROLES[access_key])
        for action in as_list(statement["Action"])
        if not action.startswith(elsewhere) and not any(allows(statement | {"Action": action}, call) for call in calls)
    ]
    assert unused == []


@pytest.mark.parametrize(
    ("role", "action", "partition_key"),
    [
        ("ChatRole", "dynamodb:PutItem", "key#forged"),
        ("ChatRole", "dynamodb:UpdateItem", "doc#any"),
        ("IngestRole", "dynamodb:GetItem", "conversation#any"),
        ("IngestRole", "dynamodb:PutItem", "key#forged"),
    ],
)
def test_neither_function_can_make_keys_or_touch_the_others_records(deployed, role, action, partition_key):
    call = Call(action, deployed.stack.attribute("Table", "Arn"), partition_key)
    assert not any(allows(statement, call) for statement in deployed.stack.statements(role))


def test_serverless_and_its_data_policy_accept_every_search_call(exercised):
    stack, requests = exercised.stack, exercised.proxy.requests
    assert exercised.proxy.refusals == []
    assert {request.permission for request in requests if request.access_key == "CHAT"} == {"aoss:ReadDocument"}
    assert {"aoss:CreateIndex", "aoss:WriteDocument"} <= {request.permission for request in requests}
    for request in requests:
        role, index = ROLES[request.access_key], f"index/{stack['Collection']['Name']}/{request.index}"
        rules = [rule for rule in stack.data_rules(role) if any(fnmatchcase(index, each) for each in rule["Resource"])]
        assert any(request.permission in rule["Permission"] for rule in rules), request
        reach = Call("aoss:APIAccessAll", stack.attribute("Collection", "Arn"))
        assert any(allows(statement, reach) for statement in stack.statements(role))


def test_a_managed_domain_would_accept_them_too(exercised):
    for request in exercised.proxy.requests:
        call = Call(f"es:ESHttp{request.method.title()}", DOMAIN + request.path)
        assert any(allows(each, call) for each in exercised.domain.statements(ROLES[request.access_key])), request


def test_the_alarms_metrics_are_emitted_with_the_alarms_dimensions(exercised):
    # An issuer that is not https is a fault of the server's.
    assert exercised.chat.get("/api/config").is_server_error
    wait_until(lambda: '"ServerErrors"' in (exercised.logs / "ChatFunction.log").read_text())
    lines = (exercised.logs / "ChatFunction.log").read_text().splitlines()
    emitted = [
        (group["Namespace"], metric["Name"], {name: record[name] for name in dimensions})
        for record in (json.loads(line) for line in lines if '"_aws"' in line)
        for group in record["_aws"]["CloudWatchMetrics"]
        for dimensions in group["Dimensions"]
        for metric in group["Metrics"]
    ]
    watched = [
        (metric["Namespace"], metric["MetricName"], {each["Name"]: each["Value"] for each in metric["Dimensions"]})
        for query in exercised.stack["ChatErrorsAlarm"]["Metrics"]
        if (metric := query.get("MetricStat", {}).get("Metric")) and metric["Namespace"] != "AWS/Lambda"
    ]
    assert watched
    assert [metric for metric in watched if metric not in emitted] == []
