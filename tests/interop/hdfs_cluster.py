"""A real NameNode with three DataNodes, all on loopback."""

import contextlib
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from bench.places import tool
from servers import free_ports, local_environment, serving, wait_for

SERVERS = "org.apache.hadoop.hdfs.server"


@dataclass
class Cluster:
    url: str
    settings: dict[str, str]
    java: list[object]
    data_nodes: list[subprocess.Popen[bytes]]

    def shell(self, *words: object) -> bytes:
        """Runs Hadoop's own `hadoop fs`."""
        command = [str(word) for word in (*self.java, "org.apache.hadoop.fs.FsShell", *words)]
        ended = subprocess.run(command, env=local_environment(), capture_output=True)
        assert ended.returncode == 0, ended.stderr.decode()
        return ended.stdout


def configuration(properties: Mapping[str, object]) -> str:
    items = (
        f"<property><name>{name}</name><value>{value}</value></property>"
        for name, value in properties.items()
    )
    return f"<configuration>{''.join(items)}</configuration>"


@contextlib.contextmanager
def hdfs(folder: Path) -> Iterator[Cluster]:
    home, (port,) = tool("hdfs"), free_ports(1)
    url = f"hdfs://127.0.0.1:{port}"
    for page in ("hdfs", "datanode", "static"):
        (folder / "webapps" / page).mkdir(parents=True)
    (folder / "core-site.xml").write_text(configuration({"fs.defaultFS": url, "hadoop.tmp.dir": folder}))
    listeners = ["namenode.http-address", "datanode.address", "datanode.ipc.address", "datanode.http.address"]
    properties: dict[str, object] = {f"dfs.{name}": "127.0.0.1:0" for name in listeners}
    properties |= {"dfs.webhdfs.enabled": "false", "dfs.datanode.hostname": "127.0.0.1"}
    properties |= {"dfs.replication": 2, "dfs.blocksize": 1 << 20, "dfs.heartbeat.interval": 1}
    # The NameNode stops offering a silent DataNode after six seconds.
    properties |= {"dfs.namenode.avoid.write.stale.datanode": "true", "dfs.namenode.safemode.extension": 0}
    properties |= {"dfs.namenode.stale.datanode.interval": 6000}
    (folder / "hdfs-site.xml").write_text(configuration(properties))
    java: list[object] = [f"{home}/bin/java", "-Xmx200m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
    java += [
        "-Djava.net.preferIPv4Stack=true",
        "-Dlog4j.configuration=org/apache/spark/log4j-defaults.properties",
    ]
    java += ["-cp", f"{folder}:{home}/jars/*"]
    name_node = [*java, f"{SERVERS}.namenode.NameNode"]
    environment, log = local_environment(), folder / "log"
    subprocess.run([*map(str, name_node), "-format"], env=environment, check=True, capture_output=True)
    with contextlib.ExitStack() as stack:
        stack.enter_context(serving(name_node, log, environment))
        data_nodes = []
        for number in range(3):
            command = [
                *java,
                f"{SERVERS}.datanode.DataNode",
                f"-Ddfs.datanode.data.dir={folder}/data{number}",
            ]
            data_nodes.append(stack.enter_context(serving(command, folder / f"log{number}", environment)))
        wait_for(lambda: log.read_text().count("processReport") >= 3, pause=0.2)
        yield Cluster(url, {"HADOOP_CONF_DIR": str(folder)}, java, data_nodes)
