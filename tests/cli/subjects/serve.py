"""serve.py DIRECTORY COMMAND...: runs the command with a debuginfod server of its own, on loopback."""
import functools
import http.server
import os
import subprocess
import sys
import threading

handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=sys.argv[1])
with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{server.server_port}"
    os.environ["no_proxy"] = "127.0.0.1"
    sys.exit(subprocess.call(sys.argv[2:]))
