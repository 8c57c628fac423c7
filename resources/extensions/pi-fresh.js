// Replaces Pi's compaction: the work goes on in a fresh session, from a pointer that no model wrote.
//
// The pointer first becomes the old session's summary. So where the switch cannot happen, the agent carries on in
// place, and where there is no pointer, Pi's own compaction runs.

function pointerFor(ctx) {
  const file = ctx.sessionManager.getSessionFile();
  const payload = { session_id: ctx.sessionManager.getSessionId(), transcript_path: file, cwd: ctx.cwd };
  return file ? ask("pi", "fresh", payload) : null;
}

export default function (pi) {
  let prepared = null; // The pointer of the compaction in progress, and whether the agent was in mid-task.
  let isPromptWaiting = false; // Typed, but not in the session yet. A switch would lose it.

  pi.on("input", () => void (isPromptWaiting = true));
  pi.on("agent_start", () => void (isPromptWaiting = false));
  pi.on("turn_start", () => void (isPromptWaiting = false));

  pi.on("session_before_compact", async (event, ctx) => {
    prepared = null;
    if (event.reason === "manual") return; // /compact is still Pi's own.
    const pointer = await pointerFor(ctx);
    if (!pointer || event.signal.aborted) return;
    const last = event.branchEntries.findLast((entry) => entry.type === "message")?.message;
    prepared = { pointer, isWorking: event.willRetry || last?.role !== "assistant" };
    const { tokensBefore } = event.preparation;
    return { compaction: { summary: pointer.context, firstKeptEntryId: null, tokensBefore, details: { pantheon: true } } };
  });

  pi.on("session_compact", (event, ctx) => {
    const canSwitch = ["tui", "rpc"].includes(ctx.mode) && !isPromptWaiting && !ctx.hasPendingMessages();
    if (!(prepared && event.compactionEntry.details?.pantheon && canSwitch)) {
      prepared = null;
      return;
    }
    if (prepared.isWorking) ctx.abort(); // Before the next model call, which belongs in the new session.
    // Only a command may start a session.
    setTimeout(() => pi.sendUserMessage("/fresh", { expandPromptTemplates: true }), 0);
  });

  pi.registerCommand("fresh", {
    description: "Carry on in a fresh session, from Pantheon's pointer",
    handler: async (_words, ctx) => {
      const automatic = prepared;
      prepared = null;
      await ctx.waitForIdle();
      const pointer = automatic?.pointer ?? (await pointerFor(ctx));
      if (!pointer) {
        ctx.ui.notify("Pantheon could not write a pointer, so this session goes on. Try `pantheon doctor`.", "warning");
        return;
      }
      const triggerTurn = Boolean(automatic?.isWorking);
      const message = { customType: "pantheon", content: pointer.context, display: true };
      let hasSwitched = false;
      try {
        await ctx.newSession({
          parentSession: ctx.sessionManager.getSessionFile(),
          withSession: async (fresh) => {
            hasSwitched = true;
            fresh.ui.notify(pointer.message, "info");
            await fresh.sendMessage(message, { triggerTurn });
          },
        });
      } finally {
        const goOn = { customType: "pantheon", content: "Carry on from the summary above.", display: false };
        if (triggerTurn && !hasSwitched) pi.sendMessage(goOn, { triggerTurn });
      }
    },
  });
}
