"""The template as SAM's own transform hands it to CloudFormation."""

import copy
import itertools
import json
import re

import pytest

from rag_core.environment import Environment
from tests.deploy.cloudformation import Stack
from tests.deploy.iam import as_list
from tests.deploy.sam import ROOT, run

pytestmark = pytest.mark.packaging

DOMAIN = {
    "OpenSearchEndpoint": "https://search.example.com",
    "OpenSearchArn": "arn:aws:es:us-east-1:123456789012:domain/team",
}
COLLECTION = {
    "OpenSearchEndpoint": "https://search.example.com",
    "OpenSearchArn": "arn:aws:aoss:us-east-1:123456789012:collection/abc123",
}
ISSUER = {"OidcIssuer": "https://id.example.com", "OidcClientId": "rag"}
EXTRAS = {"AdminEmail": "admin@example.com", "AlarmEmail": "ops@example.com", "MaxChatConcurrency": "20"}
CHOICES = [a | b | c for a, b, c in itertools.product([{}, DOMAIN, COLLECTION], [{}, ISSUER], [{}, EXTRAS])]


@pytest.fixture
def stack(template):
    return Stack(template)


def environment_of(stack, function):
    return Environment.load({"AWS_REGION": "us-east-1", **stack[function]["Environment"]["Variables"]})


def test_it_passes_the_linter(sam):
    assert "is a valid SAM Template" in run(sam, "validate", "--lint", cwd=ROOT)


@pytest.mark.parametrize("parameters", CHOICES, ids=lambda choice: "-".join(choice) or "defaults")
def test_every_choice_of_parameters_gives_two_guarded_functions(template, parameters):
    stack = Stack(template, **parameters)
    assert set(stack.of_type("AWS::Lambda::Function")) == {"ChatFunction", "IngestFunction"}
    assert not stack.of_type("AWS::ApiGatewayV2::Api")
    for function in ("ChatFunction", "IngestFunction"):
        environment = environment_of(stack, function)
        assert (environment.auth, environment.is_local, environment.openai_api_key) == ("required", False, None)
    for role in stack.of_type("AWS::IAM::Role"):
        assert not stack[role].get("ManagedPolicyArns")
        for statement in stack.statements(role):
            assert not any("*" in action for action in as_list(statement["Action"]))
            assert all(resource and not resource.startswith("*") for resource in as_list(statement["Resource"]))


def test_the_code_reads_every_variable_that_the_template_sets(template):
    for function in ("ChatFunction", "IngestFunction", "LocalChatFunction"):
        names = template["Resources"][function]["Properties"]["Environment"]["Variables"]
        ours = {name.lower() for name in names if not name.startswith(("AWS_", "POWERTOOLS_"))}
        assert ours <= set(Environment.model_fields)


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({}, ("Collection.CollectionEndpoint", "aoss", "default")),
        (COLLECTION, ("https://search.example.com", "aoss", "default")),
        (DOMAIN, ("https://search.example.com", "es", "faiss")),
    ],
)
def test_search_is_signed_and_mapped_for_its_kind_of_server(template, parameters, expected):
    stack = Stack(template, **parameters)
    environment = environment_of(stack, "ChatFunction")
    assert (environment.opensearch_endpoint, environment.opensearch_service, environment.vector_engine) == expected
    assert ("Collection" in stack.resources) == (not parameters)


def test_the_collection_scales_to_zero_under_a_cap_whatever_the_stack_is_called(template):
    stack = Stack(template, stack_name="An-AWS-Stack-With-Capitals-And-A-Very-Long-Name", MaxOcu="4")
    group, name = stack["CollectionGroup"], stack["Collection"]["Name"]
    assert (group["Generation"], group["StandbyReplicas"]) == ("NEXTGEN", "ENABLED")
    assert {(limit[:3], int(value)) for limit, value in group["CapacityLimits"].items()} == {("Min", 0), ("Max", 4)}
    assert stack["Collection"]["CollectionGroupName"] == group["Name"] == name
    assert re.fullmatch(r"[a-z][a-z0-9-]{2,31}", name)
    assert json.loads(stack["CollectionEncryptionPolicy"]["Policy"])["Rules"][0]["Resource"] == [f"collection/{name}"]
    assert json.loads(stack["CollectionNetworkPolicy"]["Policy"])[0]["Rules"][0]["Resource"] == [f"collection/{name}"]
    assert not re.search("aws|amazon|cognito", stack["UserPoolDomain"]["Domain"])


def test_the_url_and_the_adapter_agree_on_streaming(stack):
    variables = stack["ChatFunction"]["Environment"]["Variables"]
    assert stack["ChatFunctionUrl"]["InvokeMode"] == variables["AWS_LWA_INVOKE_MODE"].upper() == "RESPONSE_STREAM"
    assert (stack["ChatFunction"]["Handler"], variables["AWS_LAMBDA_EXEC_WRAPPER"]) == ("run.sh", "/opt/bootstrap")
    assert "VpcConfig" not in stack["ChatFunction"]
    assert "Cors" not in stack["ChatFunctionUrl"]


def test_the_public_can_invoke_chat_only_through_its_url(stack):
    permissions = {each["Action"]: each for each in stack.of_type("AWS::Lambda::Permission").values()}
    assert set(permissions) == {"lambda:InvokeFunctionUrl", "lambda:InvokeFunction"}
    assert permissions["lambda:InvokeFunction"]["InvokedViaFunctionUrl"] is True


@pytest.mark.parametrize(("architecture", "layer"), [("x86_64", "LayerX86"), ("arm64", "LayerArm64")])
def test_the_adapter_layer_follows_the_architecture(template, architecture, layer):
    edited = copy.deepcopy(template)
    edited["Mappings"]["Build"]["Lambda"]["Architecture"] = architecture
    assert layer in Stack(edited)["ChatFunction"]["Layers"][1]
    assert Stack(edited, WebAdapterLayerArn="arn:own")["ChatFunction"]["Layers"][1] == "arn:own"


def test_users_data_is_private_encrypted_and_outlives_the_stack(stack):
    for name in ("Table", "DocumentsBucket", "ArtifactsBucket", "UserPool"):
        resource = stack.resources[name]
        assert (resource["DeletionPolicy"], resource["UpdateReplacePolicy"]) == ("RetainExceptOnCreate", "Retain")
    assert stack["Table"]["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"]
    policies = {policy["Bucket"]: policy for policy in stack.of_type("AWS::S3::BucketPolicy").values()}
    for name, bucket in stack.of_type("AWS::S3::Bucket").items():
        assert list(bucket["PublicAccessBlockConfiguration"].values()) == [True] * 4
        assert "BucketEncryption" in bucket
        (rule,) = policies[name]["PolicyDocument"]["Statement"]
        assert (rule["Effect"], rule["Condition"]) == ("Deny", {"Bool": {"aws:SecureTransport": "false"}})
    assert all(queue["SqsManagedSseEnabled"] for queue in stack.of_type("AWS::SQS::Queue").values())
    for function in stack.of_type("AWS::Lambda::Function").values():
        assert stack[function["LoggingConfig"]["LogGroup"]]["RetentionInDays"] == "30"


def test_every_kind_of_change_to_a_document_reaches_the_queue(stack):
    rules = stack["DocumentsBucket"]["NotificationConfiguration"]["QueueConfigurations"]
    assert {rule["Event"] for rule in rules} == {"s3:ObjectCreated:*", "s3:ObjectRemoved:*", "s3:LifecycleExpiration:*"}
    assert {rule["Queue"] for rule in rules} == {stack.attribute("IngestQueue", "Arn")}
    assert stack.resources["DocumentsBucket"]["DependsOn"] == "IngestQueuePolicy"
    assert "NotificationConfiguration" not in stack["ArtifactsBucket"]


def test_ingest_takes_both_queues_with_partial_failures_and_a_cap(stack):
    mappings = {each["EventSourceArn"]: each for each in stack.of_type("AWS::Lambda::EventSourceMapping").values()}
    for queue in ("IngestQueue", "DeadLetterQueue"):
        mapping = mappings[stack.attribute(queue, "Arn")]
        assert mapping["FunctionResponseTypes"] == ["ReportBatchItemFailures"]
        assert int(mapping["ScalingConfig"]["MaximumConcurrency"]) >= 2
        assert stack[queue]["VisibilityTimeout"] >= 6 * stack["IngestFunction"]["Timeout"]
    assert stack["IngestFunction"]["RecursiveLoop"] == "Allow"


def test_sign_in_is_by_invitation_and_returns_to_the_app(template):
    stack = Stack(template, **EXTRAS)
    client, url = stack["UserPoolClient"], stack.outputs["ChatUrl"]
    assert stack["UserPool"]["AdminCreateUserConfig"]["AllowAdminCreateUserOnly"]
    assert (client["GenerateSecret"], client["AllowedOAuthFlows"]) == (False, ["code"])
    assert client["CallbackURLs"] == client["LogoutURLs"] == [url]
    assert (
        stack["ClientIdParameter"]["Name"] == f"{environment_of(stack, 'ChatFunction').parameter_root}/oidc/client-id"
    )
    assert stack[stack["AdminMembership"]["GroupName"]]["GroupName"] == "rag-admin"


def test_another_issuer_replaces_cognito(template):
    stack = Stack(template, **ISSUER, **EXTRAS)
    environment = environment_of(stack, "ChatFunction")
    assert (environment.oidc_issuer, environment.oidc_client_id) == ("https://id.example.com", "rag")
    assert not [name for name, resource in stack.resources.items() if "Cognito" in resource["Type"]]


def test_one_crash_does_not_raise_the_queue_age_alarm(stack):
    one_retry = stack["IngestQueue"]["VisibilityTimeout"] + stack["IngestFunction"]["Timeout"]
    assert stack["QueueAgeAlarm"]["Threshold"] > one_retry


def test_only_the_operator_may_drop_an_index(stack):
    def permissions(role):
        return {permission for rule in stack.data_rules(role) for permission in rule["Permission"]}

    assert permissions("ChatRole") == {"aoss:ReadDocument"}
    assert permissions("OperatorRole") == permissions("IngestRole") | {"aoss:DeleteIndex"} != permissions("IngestRole")


def test_the_outputs_that_the_command_line_reads_are_there(stack):
    assert {"ChatUrl", "ChatFunctionName", "DocumentsBucket", "OperatorRoleArn"} <= set(stack.outputs)


def test_the_manual_lists_every_parameter(template):
    manual = (ROOT / "docs/deploy.md").read_text()
    assert [name for name in template["Parameters"] if f"`{name}`" not in manual] == []
