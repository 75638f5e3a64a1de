"""Pictures and files, which pass encrypted through Tencent's media server."""

import asyncio
import base64
import hashlib
import secrets
from io import BytesIO
from typing import Any
from urllib.parse import urlencode

from yarl import URL

from bot.channels import http
from bot.channels.wechat.api import Answer, Api, Login, Wire
from bot.chat.channel import (
    NotDownloaded,
    Rejected,
    ServerFault,
    TooLarge,
    Unavailable,
    Unconfirmed,
)
from bot.chat.messages import File

MAX_UPLOAD = 50_000_000
_BLOCK = 16
_PICTURES = (".png", ".jpg", ".jpeg")


class Media(Wire):
    """Where something is, and its key."""

    full_url: str = ""
    encrypt_query_param: str = ""
    aes_key: str = ""  # base64 of the key, or of the key in hex


class _Slot(Answer):
    upload_param: str = ""
    upload_full_url: str = ""


class MediaServer:
    def __init__(self, api: Api, url: str) -> None:
        self._api = api
        self._url = url.rstrip("/")

    async def download(self, media: Media, limit: int) -> bytes:
        query = urlencode({"encrypted_query_param": media.encrypt_query_param})
        url = self._trusted(media.full_url) or f"{self._url}/download?{query}"
        sealed = await self._api.http.download(URL(url, encoded=True), limit + _BLOCK)
        try:
            plain = await asyncio.to_thread(_decrypt, media.aes_key, sealed)
        except ValueError as error:
            raise NotDownloaded(type(error).__name__) from None
        if len(plain) > limit:
            raise TooLarge
        return plain

    async def upload(self, login: Login, file: File) -> dict[str, Any]:
        """Returns the item to send. Nobody sees an upload, so one in doubt is simply not made."""
        if len(file.content) > MAX_UPLOAD:
            raise Rejected(f"the file is over {MAX_UPLOAD // 10**6} MB")
        key, filekey = secrets.token_bytes(16), secrets.token_hex(16)
        is_picture = file.name.lower().endswith(_PICTURES)
        sealed, digest = await asyncio.to_thread(_encrypt, key, file.content)
        try:
            slot = await self._api.call(
                login,
                "getuploadurl",
                _Slot,
                filekey=filekey,
                media_type=1 if is_picture else 3,
                to_user_id=login.user,
                rawsize=len(file.content),
                rawfilemd5=digest,
                filesize=len(sealed),
                no_need_thumb=True,
                aeskey=key.hex(),
            )
            query = urlencode({"encrypted_query_param": slot.upload_param, "filekey": filekey})
            url = self._trusted(slot.upload_full_url) or f"{self._url}/upload?{query}"
            response = await self._api.http.request(
                "POST", URL(url, encoded=True), http.FILE_SECONDS, data=BytesIO(sealed)
            )
        except (Unconfirmed, ServerFault) as error:
            raise Unavailable(f"the upload failed ({type(error).__name__})") from None
        if not (handle := response.headers.get("x-encrypted-param")):
            kind = Unavailable if response.status >= 500 else Rejected
            raise kind(f"the upload failed (status {response.status})")
        media = {"encrypt_query_param": handle, "aes_key": as_key(key.hex()), "encrypt_type": 1}
        if is_picture:
            return {"type": 2, "image_item": {"media": media, "mid_size": len(sealed)}}
        about = {"file_name": file.name, "len": str(len(file.content))}
        return {"type": 4, "file_item": {"media": media, **about}}

    def _trusted(self, url: str) -> str:
        return url if url.startswith(("https://", f"{self._url}/")) else ""


def as_key(in_hex: str) -> str:
    return base64.b64encode(in_hex.encode()).decode()


def _encrypt(key: bytes, content: bytes) -> tuple[bytes, str]:
    from cryptography.hazmat.primitives import ciphers, padding

    padder = padding.PKCS7(8 * _BLOCK).padder()
    encryptor = ciphers.Cipher(ciphers.algorithms.AES(key), ciphers.modes.ECB()).encryptor()
    sealed = encryptor.update(padder.update(content) + padder.finalize()) + encryptor.finalize()
    return sealed, hashlib.md5(content, usedforsecurity=False).hexdigest()


def _decrypt(aes_key: str, sealed: bytes) -> bytes:
    from cryptography.hazmat.primitives import ciphers, padding

    if not (key := base64.b64decode(aes_key)):
        return sealed  # some pictures come unencrypted
    key = bytes.fromhex(key.decode()) if len(key) == 32 else key
    unpadder = padding.PKCS7(8 * _BLOCK).unpadder()
    decryptor = ciphers.Cipher(ciphers.algorithms.AES(key), ciphers.modes.ECB()).decryptor()
    return unpadder.update(decryptor.update(sealed) + decryptor.finalize()) + unpadder.finalize()
