"""Amazon SNS. apprise could send these too, but cannot be pointed at another endpoint."""

import re
from collections.abc import Iterator
from uuid import uuid4

from sdl.config import secrets
from sdl.config.extras import needing_extra
from sdl.config.model import Text
from sdl.errors import SdlError
from sdl.handlers.alert import TIMEOUT_SECONDS, Alert, shortened
from sdl.handlers.base import Occasion

_TOPIC = re.compile(r"arn:[\w-]+:sns:(?P<region>[\w-]+):\d{12}:[\w-]+(?P<fifo>\.fifo)?")
_MOST_SUBJECT = 99


class SnsAlert(Alert, frozen=True, kw_only=True):
    """Publishes to a topic of Amazon SNS. Needs the extra `alerts`."""

    topic_arn: Text
    """Such as `arn:aws:sns:eu-central-1:123456789012:ops`."""
    endpoint_url: str | None = None
    """Default: that of the topic's region."""
    access_key_id: Text | None = None
    """Default: what the AWS environment offers."""
    secret_access_key: Text | None = None
    """Best given as a secret reference."""

    def problems(self) -> Iterator[SdlError]:
        yield from super().problems()
        if not (secrets.is_pending(self.topic_arn) or _TOPIC.fullmatch(self.topic_arn)):
            hint = "write arn:aws:sns:<region>:<account>:<name>"
            yield SdlError(f'"{self.topic_arn}" is no ARN of a topic', self.topic_arn.span, hint)
        if (self.access_key_id is None) != (self.secret_access_key is None):
            yield SdlError("give both accessKeyId and secretAccessKey, or neither")

    def prepare(self) -> None:
        with needing_extra("alerts", self.origin.span):
            import botocore  # noqa: F401

    def send(self, subject: str, message: str, occasion: Occasion) -> None:
        from botocore.config import Config
        from botocore.exceptions import BotoCoreError, ClientError
        from botocore.session import Session

        topic = _TOPIC.fullmatch(self.topic_arn)
        assert topic
        subject = shortened("".join(filter(str.isprintable, subject)), _MOST_SUBJECT)
        fields = {"TopicArn": str(self.topic_arn), "Message": message or subject}
        fields |= {"Subject": subject} if subject else {}
        fields |= {"MessageGroupId": self.id, "MessageDeduplicationId": uuid4().hex} if topic["fifo"] else {}
        retries = {"mode": "standard", "total_max_attempts": 3}  # So no failure is transient afterwards.
        try:
            client = Session().create_client(
                "sns",
                topic["region"],
                endpoint_url=self.endpoint_url,
                aws_access_key_id=self.access_key_id,
                aws_secret_access_key=self.secret_access_key,
                config=Config(connect_timeout=TIMEOUT_SECONDS, read_timeout=TIMEOUT_SECONDS, retries=retries),
            )
            client.publish(**fields)
        except (BotoCoreError, ClientError) as error:
            raise SdlError(f"cannot publish to {self.topic_arn}: {error}", self.topic_arn.span) from error
