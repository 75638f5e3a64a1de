"""A loopback Slack: Socket Mode, the Web API with its limits and errors, and a workspace.

The app has the scopes and events of Tact's manifest. `violations` collects what a correct bot
never does.
"""

import asyncio
import contextlib
import html
import itertools
import json
import mimetypes
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime

from aiohttp import web

from bot.cli.slack import manifest
from tests.fakes import slack_rules as rules
from tests.fakes.platform import Seen

TEAM, BOT, BOT_ID = "T0HOME", "U0TACT", "B0TACT"
DROP_AFTER = "the request is carried out, and the connection closes"
_BURST = 20  # posts that a channel takes at once; after that, one a second


class Refusal(Exception):
    def __init__(self, error, status=200, **headers):
        self.error, self.status, self.headers = error, status, headers


def ratelimited(seconds):
    return Refusal("ratelimited", 429, **{"Retry-After": str(seconds)})


@dataclass
class Shown(Seen):
    channel: str = ""
    thread: str = ""
    blocks: list = field(default_factory=list)
    edits: int = 0


class FakeSlack:
    name, users, group = "slack", ("U0ANNA", "U0BEN", "U0CARA"), "C0GENERAL"
    bot_token, app_token = "xoxb-1-loopback-only", "xapp-1-A0TACT-loopback-only"

    def __init__(self, now=None):
        self._now = now or (lambda: datetime.now(UTC))
        app = json.loads(manifest())
        self.scopes = set(app["oauth_config"]["scopes"]["bot"])
        self._events = app["settings"]["event_subscriptions"]["bot_events"]
        self._command = app["features"]["slash_commands"][0]["command"]
        self.calls = []  # (method, params)
        self.violations = []
        self.profiles = defaultdict(dict)  # what users.info says of a user beyond the usual
        self.files = {}  # id -> (what files.info says, content)
        self.acks = []
        self.unacked = {}  # envelopes that have been sent, by id
        self.connections = 0
        self._messages = defaultdict(list)  # by channel
        self._faults = defaultdict(list)  # by method
        self._called = defaultdict(list)
        self._posts_free_at = defaultdict(float)
        self._waiting, self._stirred = [], asyncio.Event()
        self._sockets, self._tickets, self._transports = [], set(), set()
        self._ids, self._micros, self._last = itertools.count(1), 0, []

    async def __aenter__(self):
        app = web.Application(client_max_size=2**30)
        app.router.add_route("*", "/api/{method}", self._api)
        app.router.add_get("/link", self._link)
        app.router.add_get("/files-pri/{id}", self._download)
        app.router.add_post("/upload/{id}", self._upload)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.settings = {
            "slack_bot_token": self.bot_token,
            "slack_app_token": self.app_token,
            "slack_api_url": f"{self.url}/api",
        }
        self._pump = asyncio.create_task(self._deliver())
        return self

    async def __aexit__(self, *_):
        self._pump.cancel()
        await self.hang_up()
        await self._runner.cleanup()
        assert not self.violations

    # What people do and see

    @property
    def drained(self):
        return bool(self._sockets) and not self._waiting and not self.unacked

    def say(self, user, text, *, group=None, mention=True, file=None, thread=None, **more):
        """Types `text`. A command is typed as on Slack. Returns the message's ts."""
        if text.startswith("/") and not (group or thread or file):
            return self.slash(user, text[1:].removeprefix("tact").strip())
        text, emoji = _shortcodes(html.escape(text, quote=False))
        if emoji:
            section = {"type": "rich_text_section", "elements": emoji}
            more["blocks"] = [{"type": "rich_text", "elements": [section]}]
        text = f"<@{BOT}> {text}".strip() if group and mention else text
        if file:
            more |= {"subtype": "file_share", "files": [self.keep_file(user, *file)]}
        return self.post(user, text, group=group, thread=thread, **more)

    def post(self, user, text, *, group=None, thread=None, **more):
        """A message whose text is already in Slack's markup."""
        channel = group or _direct(user)
        message = self._add(channel, thread, user=user, text=text, **more)
        self._last = self._announce(channel, message)
        return message["ts"]

    def slash(self, user, text, channel=None):
        payload = {
            "team_id": TEAM,
            "user_id": user,
            "channel_id": channel or _direct(user),
            "command": self._command,
            "text": html.escape(text, quote=False),
            "trigger_id": f"{next(self._ids)}.trigger",
        }
        self._last = [self._queue("slash_commands", payload)]

    def tap(self, user, seen, label):
        key = seen.buttons[label]
        action = {name: key[name] for name in ("type", "action_id", "value") if name in key}
        message = {"ts": seen.id, "user": BOT} | ({"thread_ts": seen.thread} if seen.thread else {})
        payload = {
            "type": "block_actions",
            "team": {"id": TEAM},
            "user": {"id": user, "team_id": TEAM},
            "channel": {"id": seen.channel},
            "container": {"type": "message", "message_ts": seen.id, "channel_id": seen.channel},
            "message": message,
            "trigger_id": f"{next(self._ids)}.trigger",
            "actions": [action | {"block_id": "b", "action_ts": self._ts()}],
        }
        self._last = [self._queue("interactive", payload)]

    def chat(self, user_or_group):
        """With the threads' messages among the others."""
        channel = user_or_group if user_or_group[0] in "CG" else _direct(user_or_group)
        return [self._shown(channel, m) for m in self._messages[channel] if m["user"] == BOT]

    def keep_file(self, user, name, content, **more):
        id = f"F{next(self._ids)}"
        about = {
            "id": id,
            "name": name,
            "user": user,
            "size": len(content),
            "mimetype": mimetypes.guess_type(name)[0] or "application/octet-stream",
            "url_private": f"{self.url}/files-pri/{id}",
        }
        self.files[id] = (about | more, content)
        return about | more

    def sent(self, method):
        return [params for name, params in self.calls if name == method]

    # What goes wrong

    def redeliver(self):
        for envelope in self._last:
            self._queue(envelope["type"], envelope["payload"], retry_attempt=1)

    def retry_unacked(self):
        """As Slack does with events, but not with taps and commands."""
        unacked, self.unacked = self.unacked, {}
        self._waiting[:0] = [each for each in unacked.values() if each["type"] == "events_api"]
        self._stirred.set()

    async def hang_up(self):
        self._sockets.clear()
        for transport in self._transports:
            transport.abort()
        self._transports.clear()
        self.retry_unacked()
        await asyncio.sleep(0.01)  # for the other end to notice

    async def disconnect(self, reason):
        """Of the oldest connection, which after a mere warning goes on getting events."""
        socket = self._sockets[0] if reason == "warning" else self._sockets.pop(0)
        await socket.send_json({"type": "disconnect", "reason": reason})

    def throttle(self):
        self.fail("chat.postMessage", ratelimited(1))

    def fail(self, method, *faults):
        """One for each next call: a `Refusal`, DROP_AFTER, or an event to wait for."""
        self._faults[method] += faults

    # Socket Mode

    def _queue(self, kind, payload, **more):
        envelope = {"envelope_id": f"e{next(self._ids)}", "type": kind, "payload": payload, **more}
        self._waiting.append(envelope | {"accepts_response_payload": kind == "slash_commands"})
        self._stirred.set()
        return envelope

    def _announce(self, channel, message):
        kind, topic = {"D": ("im", "im"), "G": ("group", "groups")}.get(
            channel[0], ("channel", "channels")
        )
        event = message | {"channel": channel, "event_ts": message["ts"]}
        events = [event | {"channel_type": kind}] if f"message.{topic}" in self._events else []
        if kind != "im" and f"<@{BOT}>" in message["text"] and "app_mention" in self._events:
            events.append(event | {"type": "app_mention"})
        body = {"type": "event_callback", "team_id": TEAM, "api_app_id": "A0TACT"}
        return [
            self._queue("events_api", body | {"event": each, "event_id": f"Ev{next(self._ids)}"})
            for each in events
        ]

    async def _deliver(self):
        while await self._stirred.wait():
            self._stirred.clear()
            while self._waiting and self._sockets:
                envelope = self._waiting.pop(0)
                self.unacked[envelope["envelope_id"]] = envelope
                with contextlib.suppress(ConnectionError):
                    await self._sockets[-1].send_json(envelope)

    async def _link(self, request):
        if request.query.get("ticket") not in self._tickets:
            return web.Response(status=401)
        self._tickets.remove(request.query["ticket"])
        self._transports.add(request.transport)
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        self.connections += 1
        await socket.send_json({"type": "hello", "num_connections": len(self._sockets) + 1})
        self._sockets.append(socket)
        self.retry_unacked()
        try:
            async for frame in socket:
                if frame.type is web.WSMsgType.TEXT:
                    self.acks.append(frame.json())
                    self.unacked.pop(self.acks[-1]["envelope_id"], None)
        finally:
            if socket in self._sockets:
                self._sockets.remove(socket)
        return socket

    # The Web API

    async def _api(self, request):
        self._transports.add(request.transport)
        method, is_json = request.match_info["method"], request.content_type == "application/json"
        params = {**request.query, **(await request.json() if is_json else await request.post())}
        self.calls.append((method, params))
        self.violations += rules.spec_faults(method, params, is_json)
        fault = self._faults[method].pop(0) if self._faults[method] else None
        if isinstance(fault, Refusal):
            return _refused(fault)
        if isinstance(fault, asyncio.Event):
            await fault.wait()
        try:
            self._admit(method, request.headers.get("Authorization", "").removeprefix("Bearer "))
            answer = getattr(self, "_" + method.replace(".", "_").lower())(params)
        except Refusal as refusal:
            described = rules.spec(method)
            if described and refusal.error not in {*described["errors"], *rules.COMMON_ERRORS}:
                self.violations.append(f"{method} never answers {refusal.error}")
            return _refused(refusal)
        if fault is DROP_AFTER:
            request.transport.abort()
        headers = {"X-OAuth-Scopes": ",".join(self.scopes)}
        return web.json_response({"ok": True, **answer}, headers=headers)

    def _admit(self, method, token):
        if token not in (self.bot_token, self.app_token):
            raise Refusal("invalid_auth")
        if (token == self.app_token) != (method == "apps.connections.open"):
            raise Refusal("not_allowed_token_type")
        if method in rules.SCOPES and rules.SCOPES[method] not in self.scopes:
            raise Refusal("missing_scope")
        if limit := rules.A_MINUTE.get(method):
            now = self._now().timestamp()
            recent = self._called[method] = [at for at in self._called[method] if at > now - 60]
            if len(recent) >= limit:
                raise ratelimited(int(recent[0] + 61 - now))
            recent.append(now)

    def _auth_test(self, _):
        return {"user": "tact", "user_id": BOT, "bot_id": BOT_ID, "team": "Home", "team_id": TEAM}

    def _apps_connections_open(self, _):
        self._tickets.add(ticket := f"ticket{next(self._ids)}")
        return {"url": f"{self.url.replace('http', 'ws')}/link?ticket={ticket}"}

    def _users_info(self, params):
        id = params["user"]
        name = id[2:].title()
        user = {"id": id, "team_id": TEAM, "name": name.lower(), "is_bot": id == BOT}
        user |= {"deleted": False, "is_restricted": False, "is_ultra_restricted": False}
        user |= {"tz": "Europe/Berlin", "profile": {"display_name": "", "real_name": name}}
        user |= {"locale": "en-US"} | self.profiles[id]
        if params.get("include_locale") not in ("true", "1"):
            del user["locale"]
        return {"user": user}

    def _conversations_open(self, params):
        if params["users"][0] not in "UW":
            raise Refusal("user_not_found")
        return {"channel": {"id": _direct(params["users"])}}

    def _chat_postmessage(self, params):
        channel, now = params["channel"], self._now().timestamp()
        if channel[0] not in "CGD":
            raise Refusal("channel_not_found")
        content = self._content("chat.postMessage", params, 40_000)
        if (free_at := max(self._posts_free_at[channel], now - _BURST) + 1) > now:
            raise ratelimited(1)
        self._posts_free_at[channel] = free_at
        message = self._add(channel, params.get("thread_ts"), user=BOT, bot_id=BOT_ID, **content)
        self._announce(channel, message)
        return {"channel": channel, "ts": message["ts"], "message": message}

    def _chat_update(self, params):
        message = self._own(params)
        message |= self._content("chat.update", params, 4000)
        message["edits"] = message.get("edits", 0) + 1
        change = {"type": "message", "subtype": "message_changed", "ts": self._ts(), "text": ""}
        self._announce(params["channel"], change | {"message": dict(message)})
        return {"channel": params["channel"], "ts": message["ts"]}

    def _chat_delete(self, params):
        self._messages[params["channel"]].remove(self._own(params))
        return {"channel": params["channel"], "ts": params["ts"]}

    def _conversations_history(self, params):
        listed = [m for m in self._readable(params) if "thread_ts" not in m]
        return _page(listed[::-1], params)

    def _conversations_replies(self, params):
        root = [m for m in self._messages[params["channel"]] if m["ts"] == params["ts"]]
        if not root:
            raise Refusal("thread_not_found")
        page = _page(
            [m for m in self._readable(params) if m.get("thread_ts") == params["ts"]], params
        )
        return page | {"messages": root + page["messages"]}  # every page starts with the root

    def _files_info(self, params):
        if params["file"] not in self.files:
            raise Refusal("file_not_found")
        return {"file": self.files[params["file"]][0]}

    def _files_getuploadurlexternal(self, params):
        if not int(params["length"]):
            raise Refusal("missing_argument")
        id = self.keep_file(BOT, params["filename"], b"", size=int(params["length"]))["id"]
        return {"file_id": id, "upload_url": f"{self.url}/upload/{id}"}

    def _files_completeuploadexternal(self, params):
        about, content = self.files[json.loads(params["files"])[0]["id"]]
        if len(content) != about["size"]:
            raise Refusal("file_not_found")
        if params["channel_id"][0] not in "CGD":
            raise Refusal("invalid_channel")
        self._add(params["channel_id"], params.get("thread_ts"), user=BOT, text="", files=[about])
        return {"files": [{"id": about["id"], "title": about["name"]}]}

    async def _upload(self, request):
        id = request.match_info["id"]
        self.files[id] = (self.files[id][0], await request.read())
        return web.Response(text="OK")

    async def _download(self, request):
        is_ours = request.headers.get("Authorization") == f"Bearer {self.bot_token}"
        if not (is_ours and "files:read" in self.scopes):
            return web.Response(text="<html>Sign in</html>", content_type="text/html")
        about, content = self.files[request.match_info["id"]]
        if "moved_to" in about:
            raise web.HTTPFound(about["moved_to"])
        return web.Response(body=content, content_type=about["mimetype"])

    def _content(self, method, params, most):
        self.violations += rules.conduct_faults(method, params)
        content = {name: params[name] for name in ("text", "blocks") if name in params}
        error = rules.blocks_error(content.get("blocks", []))
        if len(content.get("text", "").encode()) > most:
            error = "msg_too_long"
        if error := error or (None if any(content.values()) else "no_text"):
            self.violations.append(f"{method}: {error}")
            raise Refusal(error)
        return content

    def _own(self, params):
        if params["channel"][0] not in "CGD":
            raise Refusal("channel_not_found")
        for message in self._messages[params["channel"]]:
            if message["ts"] == params["ts"] and message["user"] == BOT:
                return message
        raise Refusal("message_not_found")

    def _readable(self, params):
        place = {"D": "im", "G": "groups"}.get(params["channel"][0], "channels")
        if f"{place}:history" not in self.scopes:
            raise Refusal("missing_scope")
        oldest, latest = float(params.get("oldest", 0)), float(params.get("latest", "inf"))
        return [m for m in self._messages[params["channel"]] if oldest < float(m["ts"]) < latest]

    def _add(self, channel, thread, **fields):
        message = {"type": "message", "ts": self._ts(), **fields}
        self._messages[channel].append(message | ({"thread_ts": thread} if thread else {}))
        return self._messages[channel][-1]

    def _ts(self):
        self._micros = max(self._micros + 1, int(self._now().timestamp() * 1e6))
        return f"{self._micros // 10**6}.{self._micros % 10**6:06}"

    def _shown(self, channel, message):
        blocks, files = message.get("blocks", []), message.get("files", [])
        return Shown(
            message["ts"],
            rules.shown_text(blocks) if blocks else html.unescape(message["text"]),
            {key["text"]["text"]: key for key in rules.buttons(blocks)},
            [
                leaf.get("text") or leaf["url"]
                for _, leaf in rules.leaves(blocks)
                if leaf.get("style", {}).get("bold")
            ],
            (files[0]["name"], self.files[files[0]["id"]][1]) if files else None,
            channel,
            message.get("thread_ts", ""),
            blocks,
            message.get("edits", 0),
        )


def _direct(user):
    return f"D{user[1:]}"


def _shortcodes(text):
    """Slack puts a name in each emoji's place, and the character in a leaf of the blocks."""
    leaves = []

    def named(found):
        name = unicodedata.name(found[1], "new").lower().replace(" ", "_")
        points = "-".join(f"{ord(each):x}" for each in found[0])
        tone = {"skin_tone": ord(found[2]) - 0x1F3F9} if found[2] else {}
        leaves.append({"type": "emoji", "name": name, "unicode": points, **tone})
        return f":{name}:" + (f":skin-tone-{tone['skin_tone']}:" if tone else "")

    return re.sub("([\U0001f300-\U0001faff])([\U0001f3fb-\U0001f3ff])?", named, text), leaves


def _refused(refusal):
    body = {"ok": False, "error": refusal.error}
    return web.json_response(body, status=refusal.status, headers=refusal.headers)


def _page(messages, params):
    start = int(params.get("cursor") or 0)
    end = start + min(int(params.get("limit", 100)), 999)
    more = {"response_metadata": {"next_cursor": str(end)}} if end < len(messages) else {}
    return {"messages": messages[start:end], "has_more": bool(more), **more}
