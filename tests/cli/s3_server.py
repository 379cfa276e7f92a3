"""Usage: s3_server.py FOLDER allow|deny

Serves as much of S3 as ship needs, on a loopback port that it prints. Each subfolder is a bucket.
The last argument says whether a client may create buckets.
"""
import hashlib
import http.server
import pathlib
import sys
import urllib.parse

ROOT = pathlib.Path(sys.argv[1])


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def reply(self, status, body=b"", content=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Last-Modified", self.date_time_string())
        self.send_header("ETag", f'"{hashlib.md5(content or body).hexdigest()}"')
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def refuse(self, status, code):
        self.reply(status, f"<Error><Code>{code}</Code></Error>".encode())

    def locate(self):
        bucket, _, key = urllib.parse.urlsplit(self.path).path[1:].partition("/")
        return ROOT / bucket, key

    def do_GET(self):
        bucket, key = self.locate()
        if not bucket.is_dir():
            self.refuse(404, "NoSuchBucket")
        elif not key:
            self.reply(200, b"<ListBucketResult></ListBucketResult>")
        elif (bucket / key).is_file():
            self.reply(200, (bucket / key).read_bytes())
        else:
            self.refuse(404, "NoSuchKey")

    do_HEAD = do_GET

    def do_PUT(self):
        bucket, key = self.locate()
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not key and sys.argv[2] == "deny":
            self.refuse(403, "AccessDenied")
        elif not key:
            bucket.mkdir(exist_ok=True)
            self.reply(200)
        elif not bucket.is_dir():
            self.refuse(404, "NoSuchBucket")
        else:
            (bucket / key).parent.mkdir(parents=True, exist_ok=True)
            (bucket / key).write_bytes(content)
            self.reply(200, content=content)


server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
