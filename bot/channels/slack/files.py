"""Files in both directions. The token goes only to Slack."""

import json
from io import BytesIO

import aiohttp
from yarl import URL

from bot.channels.slack.api import Api, Json, preparing, proxy_for
from bot.channels.text import well_formed
from bot.chat.channel import NotDownloaded, Rejected, SendError, read_at_most
from bot.chat.events import Attachment
from bot.chat.messages import File

_DOMAINS = (".slack.com", ".slack-gov.com")
_STORES = (".slack-files.com", ".slack-edge.com")  # their addresses are signed, and need no token
_MAX_REDIRECTS = 3


def attachment(file: Json, is_passed_on: bool) -> Attachment:
    media = (file.get("mimetype") or "").partition("/")[0]
    about = (file.get("id", ""), well_formed(file.get("name") or ""), file.get("size") or 0)
    if file.get("subtype") == "slack_audio":
        preview = (file.get("transcription") or {}).get("preview") or {}
        transcript = "" if preview.get("has_more") else well_formed(preview.get("content") or "")
        return Attachment("voice", *about, transcript, is_passed_on)
    if media == "audio":  # a recording from anywhere, not their own voice
        return Attachment("voice", *about, is_passed_on=True)
    if media == "video" or file.get("is_external"):
        return Attachment("other")
    return Attachment("image" if media == "image" else "file", *about, is_passed_on=is_passed_on)


async def download(api: Api, id: str, limit: int) -> bytes:
    try:
        file = (await api.call("files.info", file=id))["file"]
        url = URL(file.get("url_private_download") or file.get("url_private") or "")
        for _ in range(_MAX_REDIRECTS + 1):
            async with api.session.get(
                url, headers=headers_for(url, api), proxy=proxy_for(url), allow_redirects=False
            ) as response:
                if response.status // 100 != 3:
                    return await _content(response, file, limit)
                url = url.join(URL(response.headers.get("Location", "")))
    except (SendError, aiohttp.ClientError, TimeoutError, ValueError) as error:
        raise NotDownloaded(type(error).__name__) from None
    raise NotDownloaded("too many redirects")


async def upload(api: Api, channel: str, thread: str, file: File) -> str:
    """Returns the file's id."""
    name, content = well_formed(file.name), file.content or b"\n"  # Slack takes no empty file
    with preparing():
        slot = await api.call("files.getUploadURLExternal", filename=name, length=len(content))
        if not _is_slacks(url := URL(slot["upload_url"]), api):
            raise Rejected("the upload address is outside Slack")
        body = aiohttp.BytesIOPayload(BytesIO(content))
        async with api.session.post(url, data=body, proxy=proxy_for(url)) as response:
            response.raise_for_status()
    files = json.dumps([{"id": slot["file_id"], "title": name}])
    await api.call(
        "files.completeUploadExternal", files=files, channel_id=channel, thread_ts=thread
    )
    return str(slot["file_id"])


def headers_for(url: URL, api: Api) -> dict[str, str]:
    if _is_slacks(url, api):
        return {"Authorization": f"Bearer {api.token}"}
    if url.scheme == "https" and f".{url.host}".endswith(_STORES):
        return {}
    raise NotDownloaded("the file is kept outside Slack")


def _is_slacks(url: URL, api: Api) -> bool:
    is_configured = (url.scheme, url.host, url.port) == (api.url.scheme, api.url.host, api.url.port)
    return is_configured or (url.scheme == "https" and (url.host or "").endswith(_DOMAINS))


async def _content(response: aiohttp.ClientResponse, file: Json, limit: int) -> bytes:
    response.raise_for_status()
    if (
        response.content_type == "text/html"
        and "html" not in f"{file.get('mimetype')}{file.get('filetype')}"
    ):
        raise NotDownloaded("Slack answered with its sign-in page")
    return await read_at_most(response.content.iter_any(), limit)
