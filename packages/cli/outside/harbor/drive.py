"""Has Harbor load the adapter and run it in this folder, with no container: drive.py LOGS, with a JSON list of tasks on stdin."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path, PurePosixPath

from harbor.agents.factory import AgentFactory
from harbor.agents.installed.base import NonZeroAgentExitCodeError
from harbor.environments.base import ExecResult
from harbor.models.agent.context import AgentContext


class Here:
    default_user = None

    async def exec(self, command, env=None, **_):
        done = subprocess.run(["bash", "-c", command], env=os.environ | (env or {}), capture_output=True, text=True)
        return ExecResult(stdout=done.stdout, stderr=done.stderr, return_code=done.returncode)

    async def upload_file(self, source, target):
        shutil.copy(source, target)


async def main(logs, instructions):
    agent = AgentFactory.create_agent_from_import_path(
        "orca_harbor:Orca", Path(logs), "deepseek/deepseek-v4-pro", environment_logs_dir=PurePosixPath(logs)
    )
    await agent.install(Here())
    for instruction in instructions:
        context, error = AgentContext(), None
        try:
            await agent.run(instruction, Here(), context)
        except NonZeroAgentExitCodeError as raised:
            error = str(raised)
        agent.populate_context_post_run(context)
        print(json.dumps({"error": error, **context.model_dump()}))


asyncio.run(main(sys.argv[1], json.load(sys.stdin)))
