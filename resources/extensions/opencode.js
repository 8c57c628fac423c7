// Pantheon's hooks for OpenCode: archive before a compaction, give the rules back after it, and deliver a waiting
// handoff.

export const Pantheon = async ({ client, directory }) => {
  const briefings = new Map(); // By session, from a compaction until the next prompt puts it in the conversation.
  const about = (session) => ({ session_id: session, cwd: directory });

  return {
    "chat.message": async ({ sessionID }, output) => {
      briefings.delete(sessionID);
      const prompt = output.parts.map((part) => part.text ?? "").join("\n");
      const reply = await ask("opencode", "prompt", { ...about(sessionID), prompt });
      if (!reply || !output.parts.length) return;
      // Parts are ordered by id, and this one goes before the user's words.
      const id = output.parts[0].id.slice(0, -1);
      output.parts.unshift({ id, sessionID, messageID: output.message.id, type: "text", text: reply.context, synthetic: true });
      client.tui.showToast({ body: { message: reply.message, variant: "info" } }).catch(() => {});
    },

    "experimental.session.compacting": async ({ sessionID }) => {
      const reply = await ask("opencode", "start", { ...about(sessionID), source: "compact" });
      if (reply) briefings.set(sessionID, reply.context);
    },

    "experimental.chat.system.transform": async ({ sessionID }, output) => {
      if (briefings.has(sessionID)) output.system.push(briefings.get(sessionID));
    },
  };
};
