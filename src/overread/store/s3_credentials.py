"""Find S3 keys wherever AWS's own tools would find them."""

import os
from functools import cached_property
from typing import Any

from minio import credentials

from overread.core.errors import PassingError, UsageError


class AwsCredentials(credentials.Provider):
    """Keys that botocore finds and renews, from a profile, SSO, a role or a pod's identity.

    A node's own role is never asked for: a pod should not borrow it.
    """

    def retrieve(self) -> credentials.Credentials:
        # The usual case in a pod, which then does not import botocore.
        if os.environ.get("AWS_ACCESS_KEY_ID") and os.environ.get("AWS_SECRET_ACCESS_KEY"):
            return credentials.EnvAWSProvider().retrieve()
        from botocore import exceptions

        try:
            keys = self._credentials and self._credentials.get_frozen_credentials()
        except (exceptions.SSOError, exceptions.TokenRetrievalError):
            raise UsageError("the AWS SSO session has ended; do 'aws sso login'") from None
        except (
            exceptions.ProfileNotFound,
            exceptions.PartialCredentialsError,
            exceptions.InvalidConfigError,
        ) as error:
            raise UsageError(f"{error}; check AWS_PROFILE, the keys and ~/.aws/config") from None
        except (exceptions.BotoCoreError, exceptions.ClientError, OSError) as error:
            # Only the kind, since a message can hold a token.
            code = getattr(error, "response", {}).get("Error", {}).get("Code")
            raise PassingError(
                f"the role or identity gave no S3 credentials ({code or type(error).__name__});"
                " check that it may be assumed from here"
            ) from None
        if not keys:
            raise UsageError(
                "there are no S3 credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or"
                " AWS_PROFILE, or give the pod an identity"
            )
        return credentials.Credentials(keys.access_key, keys.secret_key, keys.token)

    @cached_property
    def _credentials(self) -> Any:
        from botocore.session import Session

        session = Session()
        # STS needs some region, and a profile may name none.
        session.set_config_variable("region", session.get_config_variable("region") or "us-east-1")
        session.get_component("credential_provider").remove("iam-role")
        return session.get_credentials()
