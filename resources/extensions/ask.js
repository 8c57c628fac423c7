import { execFile } from "node:child_process";

// Resolves to {context, message}, or to null if Pantheon has nothing to say, fails or is gone. It never rejects.
function ask(client, event, payload) {
  return new Promise((resolve) => {
    const finish = (error, output) => {
      try {
        const reply = JSON.parse(output);
        resolve(error ? null : { context: reply.hookSpecificOutput.additionalContext, message: reply.systemMessage });
      } catch {
        resolve(null);
      }
    };
    try {
      const options = { timeout: 30_000, windowsHide: true };
      const child = execFile(PANTHEON[0], [...PANTHEON.slice(1), "hook", client, event], options, finish);
      child.stdin.on("error", () => {});
      child.stdin.end(JSON.stringify(payload));
    } catch {
      resolve(null);
    }
  });
}
