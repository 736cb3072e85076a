const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

function start() {
  const { command, config, env, overrides, master } = workspace.getConfiguration("sdl");
  client = new LanguageClient(
    "sdl",
    { command, args: ["lsp"] },
    {
      documentSelector: [
        { language: "hocon", scheme: "file" },
        { language: "hocon", scheme: "untitled" },
        { language: "sql", scheme: "file" },
      ],
      initializationOptions: { config, env, overrides, master },
    },
  );
  return client.start();
}

async function stop() {
  if (client?.isRunning()) await client.stop();
}

exports.activate = (context) => {
  const restart = (change) => change.affectsConfiguration("sdl") && stop().then(start);
  context.subscriptions.push(workspace.onDidChangeConfiguration(restart));
  return start();
};

exports.deactivate = stop;
