"""A loopback Bot API with Telegram's limits and errors, and the people on the other side of it.

`violations` collects what a correct bot never does: it breaks a limit, or departs from the spec.
"""

import asyncio
import contextlib
import functools
import itertools
import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime

from aiohttp import web

from tests.shared import SHARED

SPEC = "specs/telegram/bot-api-10.1.json"
NEWER_FIELDS = {"sendMessageDraft": {"can_stop", "keep_on_stop"}}  # Bot API 10.3
SCALARS = {"Integer": (int,), "Float": (int, float), "String": (str,), "Boolean": (bool,)}
STRING_PARAMS = {
    "text",
    "caption",
    "action",
    "callback_query_id",
    "language_code",
    "parse_mode",
    "file_id",
}
DROP_BEFORE = "the connection closes, and the request is not carried out"
DROP_AFTER = "the request is carried out, and the connection closes"


class Refusal(Exception):
    def __init__(self, code, description, **more):
        self.body = {"ok": False, "error_code": code, "description": description, **more}


def error(code, description):
    return Refusal(code, description)


def flood(seconds):
    description = f"Too Many Requests: retry after {seconds}"
    return Refusal(429, description, parameters={"retry_after": seconds})


@functools.cache
def spec():
    path = SHARED / SPEC
    return json.loads(path.read_bytes()) if path.exists() else None


def type_faults(value, types, where):
    """How a value departs from the closest of the spec's types."""
    return min((_faults_as(value, name, where) for name in types), key=len)


def field_faults(value, described, where):
    fields = {each["name"]: each for each in described.get("fields", [])}
    faults = [f"{where} lacks {n}" for n, f in fields.items() if f["required"] and n not in value]
    for name, item in value.items():
        if name in fields:
            faults += type_faults(item, fields[name]["types"], f"{where}.{name}")
        elif name not in NEWER_FIELDS.get(where, ()):
            faults.append(f"{where} has no field {name}")
    return faults


def _faults_as(value, name, where):
    if name.startswith("Array of "):
        if isinstance(value, list):
            inner = [name.removeprefix("Array of ")]
            return [fault for item in value for fault in type_faults(item, inner, f"{where}[]")]
    elif name in SCALARS or name == "InputFile":
        if type(value) in SCALARS.get(name, (tuple,)):
            return []
    elif subtypes := spec()["types"][name].get("subtypes"):
        return type_faults(value, subtypes, where)
    elif isinstance(value, dict):
        return field_faults(value, spec()["types"][name], where)
    return [f"{where} is no {name}"]


@dataclass
class Shown:
    """One of the bot's messages, as the person sees it now."""

    id: int
    text: str = ""
    entities: list = field(default_factory=list)
    keyboard: list = field(default_factory=list)
    thread: int | None = None
    reply_to: int | None = None
    document: tuple[str, bytes] | None = None
    edits: int = 0

    @property
    def buttons(self):
        return {key["text"]: key.get("callback_data") for row in self.keyboard for key in row}

    @property
    def mentions(self):
        """The names that Telegram finds by itself, and notifies."""
        units = bytearray(self.text, "utf-16-le")
        for each in self.entities:
            if each["type"] in ("code", "pre"):
                start, length = 2 * each["offset"], 2 * each["length"]
                units[start : start + length] = bytes(length)
        text = re.sub("[\r\u2028-\u202e]|https?://\\w+\\.\\S+", "", units.decode("utf-16-le"))
        return re.findall(r"(?<!\w)@([A-Za-z0-9_]{2,32})(?!\w)", text)

    @property
    def bold(self):
        units = self.text.encode("utf-16-le")
        spans = [(2 * e["offset"], 2 * e["length"]) for e in self.entities if e["type"] == "bold"]
        return [units[start : start + length].decode("utf-16-le") for start, length in spans]


@dataclass
class Draft:
    chat: int
    id: int
    text: str
    entities: list
    thread: int | None


class FakeTelegram:
    name, users, group = "telegram", (1001, 1002, 1003), -500

    def __init__(self, now=None, bot_id=7000001):
        self.token = f"{bot_id}:AAH-loopback_only_not_a_real_token00"
        self.username = "tact_test_bot"
        self.calls = []  # (method, params)
        self.drafts = []
        self.violations = []
        self.menus = {}  # language code -> {command: description}
        self.answered = []  # ids of callback queries
        self.webhook = ""
        self.blocked = set()  # people who have blocked the bot
        self.deleted_topics = set()
        self.next_update_id = 500
        self._now = now or (lambda: datetime.now(UTC))
        self._bot = {"id": bot_id, "is_bot": True, "first_name": "Tact", "username": self.username}
        self._ids = itertools.count(1)
        self._shown = defaultdict(dict)  # chat -> message id -> Shown
        self._messages = {}  # (chat, message id) -> Message, the people's too
        self._languages = {}
        self._pending = []
        self._last_update = None
        self._poll = None  # a future, for as long as a long poll is open
        self._failures = []
        self._files = {}
        self._posted_at = defaultdict(list)  # by group
        self.moved = {}  # groups that have become supergroups

    async def __aenter__(self):
        app = web.Application(client_max_size=50 * 2**20)
        app.router.add_route("*", "/bot{token}/{method}", self._handle)
        app.router.add_get("/file/bot{token}/files/{id}", self._serve_file)
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=512).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, kind, *_):
        self._end_poll()
        await self._runner.cleanup()
        assert kind or self.violations == [], self.violations

    @property
    def settings(self):
        return {"telegram_bot_token": self.token, "telegram_api_url": self.url}

    # What people do

    def say(
        self,
        user_id,
        text,
        *,
        thread=None,
        reply_to=None,
        forwarded=False,
        language="en",
        photo=False,
        voice=None,
        file=None,
        group=None,
        mention=True,
        **fields,
    ):
        """Write to the bot. `fields` are further fields of the Message."""
        self._languages[user_id] = language
        chat = -abs(group) if group else user_id
        message = self._message(chat, self._user(user_id), thread)
        if group and mention:
            text = f"@{self.username} {text}"
        if text:
            message["caption" if photo or voice or file else "text"] = text
        if photo:
            content = b"?" if photo is True else photo
            message["photo"] = [self._keep(content) | {"width": 9, "height": 9}]
        if voice:
            message["voice"] = self._keep(voice) | {"duration": 3}
        if file:
            message["document"] = self._keep(file[1]) | {"file_name": file[0]}
        if forwarded:
            origin = {"type": "hidden_user", "date": self._date(), "sender_user_name": "Someone"}
            message["forward_origin"] = origin
        self._messages[chat, message["message_id"]] = message = message | fields
        if reply_to:
            quoted = self._messages[chat, int(getattr(reply_to, "id", reply_to))]
            message = message | {"reply_to_message": quoted}
        elif thread:
            opening = message | {"message_id": thread}
            opening = {name: opening[name] for name in ("message_id", "date", "chat", "from")}
            opening["forum_topic_created"] = {"name": "Topic", "icon_color": 0x6FB9F0}
            message = message | {"reply_to_message": opening}
        self.push({"message": message})
        return message["message_id"]

    def tap(self, user_id, shown, label):
        return self.press(user_id, shown, shown.buttons[label])

    def press(self, user_id, shown, callback_data):
        """Send any data as a tap on that message, and return the id of the query."""
        chat = next(chat for chat, messages in self._shown.items() if shown.id in messages)
        query = {
            "id": str(next(self._ids)),
            "from": self._user(user_id),
            "message": self._messages[chat, shown.id],
            "chat_instance": str(chat),
            "data": callback_data,
        }
        self.push({"callback_query": query})
        return query["id"]

    def chat(self, user_id):
        return list(self._shown[user_id].values())

    def delete(self, user_id, shown):
        del self._shown[user_id][shown.id]

    # What Telegram does

    def push(self, update, *, malformed=False):
        """Queue any update, giving it the next id."""
        update = update | {"update_id": self.next_update_id}
        self.next_update_id += 1
        if spec() and not malformed:
            self.violations += type_faults(update, ["Update"], "update")
        self._last_update = update
        self._pending.append(update)
        self._end_poll()

    def redeliver(self):
        """Hand out the last update again. It gets a new id, or an offset would swallow it."""
        self.push(self._last_update)

    @property
    def drained(self):
        return not self._pending

    def fail(self, method, how, times=1, chat=None):
        """Spoil the next calls of a method. A poll that is already open is not one of them."""
        self._failures += [(method, chat, how)] * times

    def throttle(self):
        self.fail("sendMessage", flood(2))

    async def hang_up(self):
        """Close every open connection."""
        for connection in self._runner.server.connections:
            connection.force_close()
        await asyncio.sleep(0.01)

    # The server

    async def _handle(self, request):
        method = request.match_info["method"]
        params = await self._params(request)
        try:
            if request.match_info["token"] != self.token:
                raise Refusal(401, "Unauthorized")
            self.calls.append((method, params))
            how = self._next_failure(method, params.get("chat_id"))
            if isinstance(how, Refusal):
                raise how
            result = None if how == DROP_BEFORE else await self._call(method, params)
        except Refusal as refusal:
            return web.json_response(refusal.body, status=refusal.body["error_code"])
        if how:
            request.transport.close()
        return web.json_response({"ok": True, "result": result})

    async def _params(self, request):
        if request.content_type == "application/json":
            return await request.json()
        params = {}
        for name, value in {**request.query, **await request.post()}.items():
            if isinstance(value, web.FileField):
                with value.file:
                    params[name] = (value.filename, value.file.read())
            else:
                params[name] = value if name in STRING_PARAMS else json.loads(value)
        return params

    def _next_failure(self, method, chat):
        for failure in self._failures:
            if failure[0] == method and failure[1] in (None, chat):
                self._failures.remove(failure)
                return failure[2]
        return None

    async def _call(self, method, params):
        handler = getattr(self, "_on_" + re.sub("([A-Z])", r"_\1", method).lower(), None)
        if not handler:
            self.violations.append(f"{method} is not a method of this server")
            raise Refusal(404, "Not Found: method not found")
        described = spec() and spec()["methods"][method]
        if described:
            self.violations += field_faults(params, described, method)
        if params.get("chat_id") in self.blocked:
            raise Refusal(403, "Forbidden: bot was blocked by the user")
        if moved := self.moved.get(params.get("chat_id")):
            description = "Bad Request: group chat was upgraded to a supergroup chat"
            raise Refusal(400, description, parameters={"migrate_to_chat_id": moved})
        if params.get("message_thread_id") in self.deleted_topics:
            raise Refusal(400, "Bad Request: message thread not found")
        result = await handler(**params)
        if described and method != "getUpdates":  # updates are checked as they are queued
            self.violations += type_faults(result, described["returns"], f"result of {method}")
        return result

    async def _on_get_updates(self, offset=0, limit=100, timeout=0, **_):  # noqa: ASYNC109
        if self.webhook:
            raise Refusal(
                409,
                "Conflict: can't use getUpdates method while webhook is active; "
                "use deleteWebhook to delete the webhook first",
            )
        self._pending = [each for each in self._pending if each["update_id"] >= offset]
        if timeout and not self._pending:
            self._end_poll(conflict=True)
            self._poll = poll = asyncio.get_running_loop().create_future()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(min(timeout, 50)):
                    if await poll:
                        raise Refusal(
                            409,
                            "Conflict: terminated by other getUpdates request; "
                            "make sure that only one bot instance is running",
                        )
            self._pending = [each for each in self._pending if each["update_id"] >= offset]
        return self._pending[:limit]

    def _end_poll(self, conflict=False):
        if self._poll and not self._poll.done():
            self._poll.set_result(conflict)

    async def _on_get_me(self):
        return self._bot

    async def _on_get_webhook_info(self):
        waiting = len(self._pending)
        return {
            "url": self.webhook,
            "has_custom_certificate": False,
            "pending_update_count": waiting,
        }

    async def _on_delete_webhook(self, drop_pending_updates=False):
        self.webhook = ""
        if drop_pending_updates:
            self._pending.clear()
        return True

    async def _on_set_my_commands(self, commands, language_code="", **_):
        self._require(len(commands) <= 100, "BOT_COMMANDS_TOO_MUCH")
        for each in commands:
            self._require(re.fullmatch("[a-z0-9_]{1,32}", each["command"]), "BOT_COMMAND_INVALID")
            self._require(0 < len(each["description"]) <= 256, "BOT_COMMAND_DESCRIPTION_INVALID")
        self.menus[language_code] = {each["command"]: each["description"] for each in commands}
        return True

    async def _on_answer_callback_query(self, callback_query_id, **_):
        if callback_query_id in self.answered:
            raise Refusal(
                400,
                "Bad Request: query is too old and response timeout expired or query ID is invalid",
            )
        self.answered.append(callback_query_id)
        return True

    async def _on_send_chat_action(self, **_):
        return True

    async def _on_send_message_draft(self, chat_id, draft_id, text="", entities=(), **more):
        self._require(chat_id > 0, "TEXTDRAFT_PEER_INVALID")
        self._require(draft_id != 0, "RANDOM_ID_INVALID")
        self._check_text(text, entities, 4096)
        thread = more.get("message_thread_id")
        self.drafts.append(Draft(chat_id, draft_id, text, list(entities), thread))
        return True

    async def _on_send_message(self, chat_id, text="", entities=(), **more):
        self._require(text.strip(), "message text is empty")
        self._check_text(text, entities, 4096)
        return self._post(chat_id, text, entities, None, more)

    async def _on_send_document(self, chat_id, document, caption="", caption_entities=(), **more):
        if not document[1]:
            raise Refusal(400, "Bad Request: file must be non-empty")
        self._check_text(caption, caption_entities, 1024)
        return self._post(chat_id, caption, caption_entities, document, more)

    async def _on_send_photo(self, chat_id, photo, **more):
        self._require(len(photo[1]) <= 10 * 2**20, "file is too big for a photo")
        return await self._on_send_document(chat_id, photo, **more)

    async def _on_get_file(self, file_id):
        if file_id not in self._files:
            raise Refusal(400, "Bad Request: invalid file_id")
        if len(self._files[file_id]) > 20 * 2**20:
            raise Refusal(400, "Bad Request: file is too big")
        return {"file_id": file_id, "file_unique_id": file_id, "file_path": f"files/{file_id}"}

    async def _serve_file(self, request):
        if request.match_info["token"] != self.token:
            raise web.HTTPNotFound
        return web.Response(body=self._files[request.match_info["id"]])

    def _keep(self, content):
        self._files[name := f"file{len(self._files)}"] = content
        return {"file_id": name, "file_unique_id": name, "file_size": len(content)}

    async def _on_edit_message_text(self, chat_id, message_id, text="", entities=(), **more):
        self._require(text.strip(), "message text is empty")
        self._check_text(text, entities, 4096)
        content = (text, list(entities), self._keyboard(more))
        shown = self._shown[chat_id].get(message_id)
        if not shown:
            raise Refusal(400, "Bad Request: message to edit not found")
        if shown.document:
            raise Refusal(400, "Bad Request: there is no text in the message to edit")
        if content == (shown.text, shown.entities, shown.keyboard):
            raise Refusal(
                400,
                "Bad Request: message is not modified: specified new message content and reply "
                "markup are exactly the same as a current content and reply markup of the message",
            )
        shown.text, shown.entities, shown.keyboard = content
        shown.edits += 1
        edited = self._messages[chat_id, message_id] | {"text": text, "edit_date": self._date()}
        self._messages[chat_id, message_id] = edited
        return edited

    def _post(self, chat, text, entities, document, more):
        if chat < 0:
            now, times = self._now().timestamp(), self._posted_at[chat]
            if len(times) >= 20 and 0 <= now - times[-20] < 60:
                self.violations.append("over 20 messages a minute in a group")
                raise flood(60)
            times.append(now)
        reply = more.get("reply_parameters", {})
        reply_to = reply.get("message_id")
        if reply and (chat, reply_to) not in self._messages:
            if not reply.get("allow_sending_without_reply"):
                raise Refusal(400, "Bad Request: message to be replied not found")
            reply_to = None
        thread, keyboard = more.get("message_thread_id"), self._keyboard(more)
        message = self._message(chat, self._bot, thread)
        if text:
            message["caption" if document else "text"] = text
        if document:
            message["document"] = {"file_id": "d", "file_unique_id": "d", "file_name": document[0]}
        shown = Shown(
            message["message_id"], text, list(entities), keyboard, thread, reply_to, document
        )
        if chat < 0 and shown.mentions:
            self.violations.append("a message notifies someone in a group")
        self._shown[chat][shown.id], self._messages[chat, shown.id] = shown, message
        return message

    def _check_text(self, text, entities, limit):
        encoded = text.encode("utf-16-le")
        self._require(len(encoded) // 2 <= limit, "message is too long")
        self._require(len(entities) <= 100, "ENTITIES_TOO_LONG")
        for entity in entities:
            start, end = 2 * entity["offset"], 2 * (entity["offset"] + entity["length"])
            self._require(0 <= start < end <= len(encoded), "ENTITY_BOUNDS_INVALID")
            inside_pair = any(b"\xdc" <= encoded[at + 1 : at + 2] <= b"\xdf" for at in (start, end))
            self._require(not inside_pair, "entity ends in a middle of a UTF-16 symbol")

    def _keyboard(self, params):
        rows = params.get("reply_markup", {}).get("inline_keyboard", [])
        fits = sum(map(len, rows)) <= 100 and all(len(row) <= 8 for row in rows)
        self._require(fits, "reply markup is too long")
        for key in itertools.chain(*rows):
            self._require(key["text"], "BUTTON_TEXT_INVALID")
            self._require(key.get("style") in (None, "success", "danger", "primary"), "bad style")
            data = key.get("callback_data", "").encode()
            self._require("url" in key or 0 < len(data) <= 64, "BUTTON_DATA_INVALID")
        return rows

    def _require(self, condition, description):
        if not condition:
            self.violations.append(description)
            raise Refusal(400, f"Bad Request: {description}")

    def _message(self, chat, sender, thread):
        where = {"id": chat, "type": "private" if chat > 0 else "supergroup"}
        message = {"message_id": next(self._ids), "date": self._date(), "chat": where}
        topic = {"message_thread_id": thread, "is_topic_message": True} if thread else {}
        return message | {"from": sender} | topic

    def _user(self, user_id):
        user = {"id": user_id, "is_bot": False, "first_name": f"User {user_id}"}
        language = self._languages.get(user_id, "en")
        return user | ({"language_code": language} if language else {})

    def _date(self):
        return int(self._now().timestamp())
