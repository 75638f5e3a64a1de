"""HTTP byte by byte, for what a web framework would not send."""


def answer(body=b"hello", status=200, **headers):
    fields = {"content-type": "text/plain", "content-length": len(body)} | headers
    head = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in fields.items())
    return f"HTTP/1.1 {status} X\r\n{head}\r\n".encode() + body


class Server:
    """A site or a proxy. Gives its answers in turn, then says hello; `None` is silence."""

    def __init__(self):
        self.answers, self.requests, self.tls = [], [], None
        self.is_socks, self.greetings = False, []

    async def serve(self, reader, writer):
        try:
            if self.is_socks:
                await self._open_socks(reader, writer)
            self.requests.append((await reader.readuntil(b"\r\n\r\n")).decode())
            if self.requests[-1].startswith("CONNECT"):
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
                await writer.start_tls(self.tls)
                await reader.readuntil(b"\r\n\r\n")
            writer.write((self.answers.pop(0) if self.answers else answer()) or b"")
            await reader.read()
        except (OSError, EOFError):
            pass
        finally:
            writer.close()

    async def _open_socks(self, reader, writer):
        self.greetings.append(await reader.read(100))
        with_login = 2 in self.greetings[-1][2:]
        for reply in (b"\5\2", b"\1\0") if with_login else (b"\5\0",):
            writer.write(reply)
            self.greetings.append(await reader.read(100))
        writer.write(b"\5\0\0\1" + bytes(6))
        if self.tls:
            await writer.start_tls(self.tls)
