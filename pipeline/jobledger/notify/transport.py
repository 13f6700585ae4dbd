"""Hands one message to a mail server or to sendmail. The recipient is never taken from the message's text."""

import os
import shlex
import smtplib
import ssl
import subprocess
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from email import policy
from email.message import EmailMessage
from email.utils import format_datetime
from functools import partial
from pathlib import Path

from jobledger.config.notify import Notify, Smtp
from jobledger.errors import JobledgerError, UnreadableFileError, WrongCallError, cause_of
from jobledger.formats.text import whole_text
from jobledger.models.fingerprint import digest_of
from jobledger.notify.wording import Text

PASSWORD_VARIABLE = "JOBLEDGER_SMTP_PASSWORD"
_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_CLOSING_CODE = 421
# The exit statuses by which sendmail blames the message or its address.
_REFUSALS = (os.EX_DATAERR, os.EX_NOUSER, os.EX_NOHOST)

Deliver = Callable[[str, Text], None]


class RefusedError(JobledgerError):
    """This message was not taken, but the next may be."""


class UnreachableError(JobledgerError):
    """No message can be sent now."""


class SendmailError(RefusedError):
    """It is not clear whether the fault is this message's, so the next is tried, and the run fails."""


def transport(rules: Notify, folder: Path) -> Deliver:
    """Nothing is contacted before the first message. Paths are relative to `folder`."""
    return (
        _Server(rules, rules.smtp, folder).deliver
        if rules.smtp
        else partial(_pipe_to_sendmail, rules, folder)
    )


def _message(sender: str, address: str, text: Text) -> EmailMessage:
    message = EmailMessage(policy.default.clone(cte_type="7bit"))
    message["From"], message["To"], message["Subject"] = sender, address, text.subject
    message["Date"] = format_datetime(datetime.now().astimezone())
    # A message that is repeated after a kill keeps its id, so that a mailbox can drop the copy.
    message["Message-ID"] = f"<{digest_of(address, text)}@{sender.partition('@')[2]}>"
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(text.body)
    return message


def _pipe_to_sendmail(rules: Notify, folder: Path, address: str, text: Text) -> None:
    assert rules.sendmail and rules.sender
    program, *arguments = shlex.split(rules.sendmail)
    program = str(folder / Path(program).expanduser()) if "/" in program else program
    try:
        finished = subprocess.run(
            [program, *arguments, "-i", "-f", rules.sender, "--", address],
            input=_message(rules.sender, address, text).as_bytes(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            timeout=rules.timeout_seconds,
        )
    except subprocess.TimeoutExpired:
        raise UnreachableError(f"{program} did not finish in {rules.timeout_seconds:g} seconds") from None
    except OSError as error:
        raise UnreachableError(f"{program}: {cause_of(error)}") from None
    if status := finished.returncode:
        said = " ".join(finished.stderr.decode(errors="replace").split())[:300]
        cause = f"{program} exited with {status}" + f": {said}" * bool(said)
        raise RefusedError(cause) if status in _REFUSALS else SendmailError(cause)


class _Server:
    def __init__(self, rules: Notify, smtp: Smtp, folder: Path) -> None:
        self._rules, self._smtp, self._port = rules, smtp, smtp.port or _PORTS[smtp.security]
        self._password = _password(smtp, folder)
        ca_file = smtp.ca_file and folder / smtp.ca_file.expanduser()
        try:
            self._context = ssl.create_default_context(cafile=ca_file)
        except OSError as error:
            raise WrongCallError(f"notify.smtp.ca_file: {ca_file}: {cause_of(error)}") from None

    def deliver(self, address: str, text: Text) -> None:
        assert self._rules.sender
        try:
            with self._connection() as client:
                client.send_message(
                    _message(self._rules.sender, address, text), self._rules.sender, [address]
                )
        except smtplib.SMTPRecipientsRefused as error:
            raise self._refusal(*error.recipients[address]) from None
        except smtplib.SMTPDataError as error:
            raise self._refusal(error.smtp_code, error.smtp_error) from None
        except smtplib.SMTPAuthenticationError as error:
            # Its text is left out, since a server may quote what it was sent.
            raise self._unreachable(
                f"it refused the login of {self._smtp.user} ({error.smtp_code})"
            ) from None
        except smtplib.SMTPResponseException as error:
            raise self._unreachable(_reply(error.smtp_code, error.smtp_error)) from None
        except ssl.SSLCertVerificationError as error:
            cause = f"its certificate is not trusted ({error.verify_message}); see notify.smtp.ca_file"
            raise self._unreachable(cause) from None
        except (OSError, UnicodeError) as error:
            raise self._unreachable(cause_of(error)) from None

    @contextmanager
    def _connection(self) -> Iterator[smtplib.SMTP]:
        """One for each message, since servers hang up after a refusal, or after so many messages."""
        smtp, timeout = self._smtp, self._rules.timeout_seconds
        if smtp.security == "tls":
            client: smtplib.SMTP = smtplib.SMTP_SSL(
                smtp.host, self._port, timeout=timeout, context=self._context
            )
        else:
            client = smtplib.SMTP(smtp.host, self._port, timeout=timeout)
        with closing(client):
            if smtp.security == "starttls":
                client.starttls(context=self._context)
            if smtp.user:
                client.login(smtp.user, self._password)
            yield client
            # The message has been taken, however the server says goodbye.
            with suppress(OSError):
                client.quit()

    def _refusal(self, code: int, reply: bytes | str) -> JobledgerError:
        cause = _reply(code, reply)
        return self._unreachable(cause) if code == _CLOSING_CODE else RefusedError(cause)

    def _unreachable(self, cause: str) -> UnreachableError:
        return UnreachableError(f"{self._smtp.host}:{self._port}: {cause}")


def _reply(code: int, reply: bytes | str) -> str:
    text = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
    return " ".join([str(code), *text.split()])


def _password(smtp: Smtp, folder: Path) -> str:
    if not smtp.user:
        return ""
    password = os.environ.get(PASSWORD_VARIABLE)
    if not password and smtp.password_file:
        try:
            password = whole_text(path := folder / smtp.password_file.expanduser()).strip("\r\n")
        except (UnreadableFileError, OSError) as error:
            raise WrongCallError(f"notify.smtp.password_file: {path}: {cause_of(error)}") from None
    if not password:
        raise WrongCallError(
            f"notify.smtp.user needs a password, in ${PASSWORD_VARIABLE} or in password_file."
        )
    if not (password.isascii() and password.isprintable()):
        raise WrongCallError("The SMTP password must be one line of ASCII.")
    return password
