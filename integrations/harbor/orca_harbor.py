"""Runs Orca as an agent of Harbor, the harness of Terminal-Bench and SWE-bench. See docs/live-checks.md."""

import json
import shlex
from pathlib import Path

from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent, with_prompt_template
from harbor.agents.installed.node_install import nvm_node_install_snippet
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext

PREFIX = '"$HOME"/.orca-agent'
HOME = f"{PREFIX}/home"
ORCA = f"{PREFIX}/orca"
# Node is named by its path, so that the task's commands keep the one that its image gave them. The title keeps Orca out
# of the way of the model's `pkill node`.
LAUNCHER = f'#!/bin/sh\nORCA_HOME={HOME} exec {PREFIX}/node --title=orca {PREFIX}/lib/node_modules/orca/bin/orca.js "$@"\n'
# The effort and the steps are those of DeepSeek's own evaluation. A task's tests may need the services that it started.
FLAGS = "--mode full-auto --toolset shell --keep-services --effort max --max-steps 500 --output-format jsonl"
# The container holds nobody else's processes, so the model may kill by name.
CONFIG = """[[permissions.rules]]
tool = "bash:unsandboxed"
decision = "allow"
"""
HAS_NODE = """node -e 'const [a, b] = process.versions.node.split("."); process.exit(+(a * 1000 + +b < 20019))'"""
PASSED_ON = ("ORCA_API_KEY", "DEEPSEEK_API_KEY", "ORCA_BASE_URL", "DEEPSEEK_BASE_URL")


class Orca(BaseInstalledAgent):
    capabilities = AgentCapabilities(atif=True)

    @staticmethod
    def name() -> str:
        return "orca"

    def get_version_command(self) -> str:
        return f"{ORCA} --version"

    async def install(self, environment: BaseEnvironment) -> None:
        # The name `orca` on npm belongs to another project, so the package always comes from a file.
        package = Path(self._get_env("ORCA_PACKAGE") or "")
        if not package.is_file():
            raise RuntimeError("Set ORCA_PACKAGE to the file that `npm pack` writes in Orca's checkout.")
        await self.ensure_system_dependencies(environment, ("git", "curl"))
        uploaded = shlex.quote(target := f"{self.environment_logs_dir}/orca.tgz")
        await environment.upload_file(package, target)
        await self.exec_as_agent(
            environment,
            f"if ! {{ {HAS_NODE} && command -v npm; }}; then {nvm_node_install_snippet()}; fi && "
            f"npm install --global --no-audit --prefix {PREFIX} {uploaded} && "
            f'ln -sf "$(node -p process.execPath)" {PREFIX}/node && rm -f {uploaded} && '
            f"printf %s {shlex.quote(LAUNCHER)} >{ORCA} && chmod +x {ORCA} && "
            f"mkdir -p {HOME} && printf %s {shlex.quote(CONFIG)} >{HOME}/config.toml",
        )

    @with_prompt_template
    async def run(self, instruction: str, environment: BaseEnvironment, context: AgentContext) -> None:
        env = {name: value for name in PASSED_ON if (value := self._get_env(name))}
        if self.model_name:
            # Harbor names a model as PROVIDER/NAME.
            env["ORCA_MODEL"] = self.model_name.split("/", 1)[-1]
        # In the shell's arguments, any word of the task would make that shell a match for the model's `pkill -f`.
        env["ORCA_TASK"] = instruction
        logs = shlex.quote(str(self.environment_logs_dir))
        try:
            # Codes 2 to 5 are Orca's verdict on the work, which is for the benchmark to judge. The rest are errors.
            await self.exec_as_agent(
                environment,
                f'printf %s "$ORCA_TASK" | env -u ORCA_TASK {ORCA} exec {FLAGS} '
                f">{logs}/orca.jsonl; code=$?; case $code in [2-5]) ;; *) tail -n 1 {logs}/orca.jsonl; exit $code;; esac",
                env=env,
            )
        finally:
            await environment.exec(f"{ORCA} export last --format atif >{logs}/trajectory.json")

    def populate_context_post_run(self, context: AgentContext) -> None:
        path = self.logs_dir / "trajectory.json"
        # It is empty when no session began, as without a key.
        if not (path.is_file() and path.stat().st_size):
            return
        totals = json.loads(path.read_text(encoding="utf-8"))["final_metrics"]
        context.n_input_tokens = totals["total_prompt_tokens"]
        context.n_cache_tokens = totals["total_cached_tokens"]
        context.n_output_tokens = totals["total_completion_tokens"]
        context.cost_usd = totals["total_cost_usd"]
