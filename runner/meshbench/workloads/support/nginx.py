"""An nginx that serves one address, for one trial, and touches none of the system's own files."""

from meshbench.system.transfer import send_files
from meshbench.workloads.support.scope import TrialScope

_TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


def nginx_command(scope: TrialScope, server_block: str) -> list[str]:
    """For the target. `server_block` holds no text of the user's."""
    folder = scope.scratch
    paths = " ".join(f"{kind}_temp_path {folder}/{kind};" for kind in _TEMPORARY)
    configuration = f"""
        daemon off;
        master_process off;
        user root root;
        pid {folder}/nginx.pid;
        error_log stderr;
        events {{ worker_connections 1024; }}
        http {{
          access_log off;
          sendfile on;
          {paths}
          server {{ {server_block} }}
        }}
    """
    send_files(scope.target.host, folder, {"nginx.conf": (configuration.encode(), 0o644)})
    return ["nginx", "-e", "stderr", "-p", folder, "-c", f"{folder}/nginx.conf"]
