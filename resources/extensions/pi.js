// Pantheon's hooks for Pi: archive before a compaction, give the rules back after it, and deliver a waiting handoff.

function about(ctx) {
  return {
    session_id: ctx.sessionManager.getSessionId(),
    transcript_path: ctx.sessionManager.getSessionFile(),
    cwd: ctx.cwd,
    context_limit: ctx.model?.contextWindow,
  };
}

function asMessage(reply, ctx) {
  ctx.ui.notify(reply.message, "info");
  return { customType: "pantheon", content: reply.context, display: false };
}

export default function (pi) {
  pi.on("before_agent_start", async (event, ctx) => {
    const reply = await ask("pi", "prompt", { ...about(ctx), prompt: event.prompt });
    return reply ? { message: asMessage(reply, ctx) } : undefined;
  });

  pi.on("session_before_compact", async (_event, ctx) => {
    await ask("pi", "compacting", about(ctx));
  });

  pi.on("session_compact", async (event, ctx) => {
    const last = ctx.sessionManager.getBranch().findLast((entry) => entry.type === "message")?.message;
    const isMidTurn = !ctx.isIdle() && (event.willRetry || last?.role !== "assistant");
    // Between turns a message would start another, so that is left to the next prompt.
    if (event.compactionEntry.details?.pantheon || !isMidTurn) return;
    const reply = await ask("pi", "start", { ...about(ctx), source: "compact" });
    if (reply) pi.sendMessage(asMessage(reply, ctx), { deliverAs: "steer" });
  });
}
