"""Does a kubelet's part: runs the Pods that the API server holds, probes them, and stops them.

A container is a bubblewrap sandbox with the Pod's user, command, environment and volumes, on a read-only
root. It shares the machine's network, so it listens on a loopback address of its own in place of 0.0.0.0.
The name of the scheduler's Service is in its hosts file.
"""

import base64
import json
import os
import random
import re
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from stream_xml._jit.cache import cache_folder
from tests.consumers.rig import PATIENCE, ROOT

_SYSTEM = ("usr", "bin", "sbin", "lib", "lib64", "etc/ld.so.cache", "etc/ssl", "etc/passwd")
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Image(NamedTuple):
    folders: dict  # the place in the container → the place here
    environment: dict

    @classmethod
    def of_checkout(cls):
        own = {str(folder): folder for folder in (sys.base_prefix, sys.prefix, ROOT)}
        environment = {"PATH": f"{sys.prefix}/bin:/usr/bin", "NUMBA_CACHE_DIR": "/kernels", "HOME": "/tmp"}
        return cls({**_system(Path("/")), **own, "/kernels": cache_folder()}, environment)

    @classmethod
    def of_container(cls, name):
        """A working container of buildah's."""
        root = Path(subprocess.check_output(["buildah", "mount", name], text=True).strip())
        variables = json.loads(subprocess.check_output(["buildah", "inspect", name]))["OCIv1"]["config"][
            "Env"
        ]
        return cls({**_system(root), "/opt": root / "opt"}, dict(each.split("=", 1) for each in variables))


def _system(root):
    return {f"/{name}": root / name for name in _SYSTEM if (root / name).exists()}


def _loopback(seed):
    return "127." + ".".join(map(str, random.Random(seed).choices(range(1, 255), k=3)))


class Container:
    def __init__(self, pod, namespace, image, folder):
        self.name, self.role = (
            pod["metadata"]["name"],
            pod["metadata"]["labels"]["app.kubernetes.io/component"],
        )
        [self._spec] = pod["spec"]["containers"]
        self._namespace, self._log = namespace, folder / "log"
        self._address = _loopback(namespace.name if self.role == "scheduler" else pod["metadata"]["uid"])
        self._environment = {**image.environment, **self._variables()}
        for name in self._environment.keys() & {"STREAM_XML_HTTP__HOST", "STREAM_XML_API__HOST"}:
            assert self._environment[name] == "0.0.0.0"
            self._environment[name] = self._address
        self._sandbox = self._prepare(pod["spec"], image, folder)
        self._has_started = False
        self.started, self.ended, self.deadline = time.monotonic(), None, None
        with self._log.open("w") as log:
            words = (
                re.sub(r"\$\((\w+)\)", lambda name: self._environment[name[1]], word)
                for word in self._spec["args"]
            )
            command = [*self._sandbox, *self._spec["command"], *words]
            self.process = subprocess.Popen(command, env=self._environment, stdout=log, stderr=log)

    @property
    def log(self):
        return self._log.read_text()

    def run(self, *command, text=None):
        """As `kubectl exec` would."""
        done = subprocess.run(
            [*self._sandbox, *command],
            env=self._environment,
            input=text,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def get(self, path, port="http"):
        url = f"http://{self._address}:{self._number(port)}{path}"
        with suppress(OSError), _DIRECT.open(url, timeout=5) as answer:
            return answer.read().decode()
        return None

    def passes(self, probe):
        match self._spec.get(f"{probe}Probe"):
            case {"httpGet": request}:
                return self.get(request["path"], request["port"]) is not None
            case {"tcpSocket": request} if not self._has_started:
                with (
                    suppress(OSError),
                    socket.create_connection((self._address, self._number(request["port"]))),
                ):
                    self._has_started = True
                return self._has_started
        return self.process.poll() is None

    def _number(self, port):
        [number] = [each["containerPort"] for each in self._spec["ports"] if each["name"] == port]
        return number

    def signal(self, number):
        """To the container's first process, which is the sandbox's child."""
        if self.process.poll() is None:
            with suppress(FileNotFoundError, ProcessLookupError):
                sandbox = self.process.pid
                for child in Path(f"/proc/{sandbox}/task/{sandbox}/children").read_text().split():
                    os.kill(int(child), number)

    def _data(self, kind, name):
        data = self._namespace.get(f"{kind}s".lower(), name)["data"]
        return (
            {key: base64.b64decode(value).decode() for key, value in data.items()}
            if kind == "secret"
            else data
        )

    def _variables(self):
        variables = {}
        for source in self._spec.get("envFrom", ()):
            [(kind, reference)] = source.items()
            variables |= self._data(kind.removesuffix("Ref"), reference["name"])
        for variable in self._spec["env"]:
            for kind, reference in variable.get("valueFrom", {}).items():
                if reference.get("fieldPath") == "status.podIP":
                    variable["value"] = self._address
                else:
                    data = self._data(kind.removesuffix("KeyRef"), reference["name"])
                    variable["value"] = data[reference["key"]]
            variables[variable["name"]] = variable["value"]
        return variables

    def _volume(self, volume, folder, group):
        if claim := volume.get("persistentVolumeClaim"):
            folder = self._namespace.folder_of(claim["claimName"])
        folder.mkdir(exist_ok=True)
        os.chown(folder, 0, group)
        folder.chmod(0o2770)
        for source in volume.get("projected", {}).get("sources", ()):
            [(kind, reference)] = source.items()
            for item in reference["items"]:
                (folder / item["path"]).write_text(self._data(kind, reference["name"])[item["key"]])
                (folder / item["path"]).chmod(volume["projected"]["defaultMode"])
        return folder

    def _prepare(self, spec, image, folder):
        assert self._spec["securityContext"]["readOnlyRootFilesystem"]
        user, group, volumes_group = (
            spec["securityContext"][key] for key in ("runAsUser", "runAsGroup", "fsGroup")
        )
        volumes = {
            each["name"]: self._volume(each, folder / each["name"], volumes_group) for each in spec["volumes"]
        }
        mounts = [(place, source, True) for place, source in image.folders.items()]
        mounts += [
            (each["mountPath"], volumes[each["name"]], each.get("readOnly"))
            for each in self._spec["volumeMounts"]
        ]
        services = (each["metadata"]["name"] for each in self._namespace.get("services")["items"])
        own = _loopback(self._namespace.name)
        hosts = [
            f"127.0.0.1 localhost {self.name}\n",
            *(f"{own} {name}\n" for name in services if name.endswith("-scheduler")),
        ]
        (folder / "hosts").write_text("".join(hosts))
        (folder / "nsswitch.conf").write_text("hosts: files\n")  # no name is looked up elsewhere
        mounts += [(f"/etc/{name}", folder / name, True) for name in ("hosts", "nsswitch.conf")]
        command = ["bwrap", "--unshare-pid", "--as-pid-1", "--unshare-uts", "--hostname", self.name]
        for place, source, is_read_only in sorted(mounts, key=lambda mount: mount[0]):
            for parent in reversed(Path(place).parents[:-1]):
                command += ["--dir", parent]
            command += ["--ro-bind" if is_read_only else "--bind", source, place]
        command += ["--proc", "/proc", "--dev", "/dev", "--remount-ro", "/", "--chdir", "/tmp"]
        identity = (
            f"--reuid={user} --regid={group} --groups={volumes_group} --bounding-set=-all --no-new-privs"
        )
        return [*command, "setpriv", *identity.split()]


class Kubelet:
    def __init__(self, namespace, image):
        self.containers = {}  # all that have run, by their Pod's uid
        self._namespace, self._image = namespace, image
        self._stopping, self._failure = threading.Event(), None
        self._thread = threading.Thread(target=self._work)
        self._thread.start()

    def running(self, role):
        return [each for each in self.of(role) if each.process.poll() is None]

    def of(self, role):
        return [each for each in list(self.containers.values()) if each.role == role]

    def logs(self):
        return "".join(f"\n--- {each.name}\n{each.log}" for each in list(self.containers.values()))

    def stop(self):
        self._stopping.set()
        self._thread.join()
        for container in self.containers.values():
            container.signal(signal.SIGKILL)
            container.process.wait()
        if self._failure:
            raise self._failure

    def _work(self):
        try:
            while not self._stopping.wait(0.2):
                for pod in self._namespace.get("pods")["items"]:
                    self._tend(pod)
        except Exception as error:
            self._failure = error

    def _tend(self, pod):
        metadata, call = pod["metadata"], self._namespace.call
        path, container = f"pods/{metadata['name']}", self.containers.get(metadata["uid"])
        if container and container.process.poll() is not None:
            container.ended = container.ended or time.monotonic()
        if "deletionTimestamp" in metadata:
            if not container or container.ended:
                call("DELETE", path, {"gracePeriodSeconds": 0})
            elif not container.deadline:
                container.deadline = time.monotonic() + metadata["deletionGracePeriodSeconds"]
                container.signal(signal.SIGTERM)
            elif time.monotonic() > container.deadline:
                container.signal(signal.SIGKILL)
        elif "nodeName" not in pod["spec"]:  # a Pod on no node would be deleted with no grace
            call(
                "POST",
                f"{path}/binding",
                {"metadata": {"name": metadata["name"]}, "target": {"name": "node"}},
            )
        elif not container:
            folder = self._namespace.folder / metadata["uid"]
            folder.mkdir()
            self.containers[metadata["uid"]] = Container(pod, self._namespace, self._image, folder)
        else:
            self._report(pod, container)

    def _report(self, pod, container):
        phase, ready = "Running", False
        if pod["spec"]["restartPolicy"] == "Never":
            phase = {None: phase, 0: "Succeeded"}.get(container.process.poll(), "Failed")
        else:
            ready = all(map(container.passes, ("startup", "liveness", "readiness")))
        conditions = {each["type"]: each["status"] for each in pod["status"].get("conditions", ())}
        if (phase, str(ready)) != (pod["status"]["phase"], conditions.get("Ready")):
            status = {"phase": phase, "conditions": [{"type": "Ready", "status": str(ready)}]}
            self._namespace.call("PATCH", f"pods/{container.name}/status", {"status": status})
