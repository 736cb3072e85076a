const { execFile } = require("node:child_process");
const { promisify } = require("node:util");
const { commands, window, workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;
let restarts = Promise.resolve();

/** With no input the server ends at once. The client would hide its error behind five restarts. */
async function obstacle(command, cwd) {
  try {
    const trial = promisify(execFile)(command, ["lsp"], { cwd, timeout: 60_000 });
    trial.child.stdin?.end();
    await trial;
  } catch (error) {
    return error.code === "ENOENT"
      ? `"${command}" was not found. Set sdl.command to the path of sdl, such as .venv/bin/sdl.`
      : `"${command} lsp" failed: ${error.stderr || error.message}`;
  }
}

async function report(problem) {
  if (await window.showErrorMessage(problem, "Open Settings")) {
    await commands.executeCommand("workbench.action.openSettings", "sdl.command");
  }
}

async function start() {
  const { command, config, env, overrides, master } = workspace.getConfiguration("sdl");
  const cwd = workspace.workspaceFolders?.[0]?.uri.fsPath;
  const problem = await obstacle(command, cwd);
  if (problem) {
    report(problem); // Not awaited: the message stays until it is closed.
    return;
  }
  client = new LanguageClient(
    "sdl",
    { command, args: ["lsp"], options: { cwd } },
    {
      documentSelector: [
        { language: "hocon", scheme: "file" },
        { language: "hocon", scheme: "untitled" },
        { language: "sql", scheme: "file" },
      ],
      initializationOptions: { config, env, overrides, master },
    },
  );
  await client.start();
}

async function stop() {
  if (client?.isRunning()) await client.dispose();
}

/** One after another, as a server that is still starting cannot be stopped. */
function restart() {
  restarts = restarts.then(stop, stop).then(start);
  return restarts;
}

exports.activate = (context) => {
  context.subscriptions.push(
    commands.registerCommand("sdl.restart", restart),
    workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("sdl") && restart()),
  );
  return restart();
};

exports.deactivate = stop;
