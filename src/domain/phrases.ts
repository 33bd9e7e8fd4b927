import type { Base } from "./worktree";

type Why = Extract<Base, { kind: "empty" }>["why"];

/** What the runtime itself says to people. */
export interface Phrases {
  received(ticket: string, title: string): string;
  emptyFolder: Record<Why, string>;
  done: string;
  failed(ticket: string, reason: string): string;
  stopped(ticket: string): string;
  staysStopped(ticket: string): string;
  held: string;
  awaits(ticket: string): string;
}

const english: Phrases = {
  received: (ticket, title) => `Received as ticket ${ticket}: ${title}`,
  emptyFolder: {
    "no-repository": "This folder is not a git repository, so the ticket gets an empty folder of its own.",
    "no-commit": "This repository has no commit yet, so the ticket gets an empty folder of its own.",
  },
  done: "Done.",
  failed: (ticket, reason) => `Ticket ${ticket} failed. ${reason}\n\nIts work is kept. Resume it to try again.`,
  stopped: (ticket) => `Ticket ${ticket} is stopped. Its work is kept.`,
  staysStopped: (ticket) =>
    `Ticket ${ticket} is stopped, and a message does not restart it. Resume it on the board, with \`/resume ${ticket}\` in chat, or with \`superagent resume ${ticket}\`, then send your message again.`,
  held: "The Router could not decide where this message belongs, so it is held for you to place.",
  awaits: (ticket) => `It waits for the result of ticket ${ticket}.`,
};

const chinese: Phrases = {
  received: (ticket, title) => `已收到，工单 ${ticket}：${title}`,
  emptyFolder: {
    "no-repository": "此文件夹不是 git 仓库，因此工单将使用一个独立的空文件夹。",
    "no-commit": "此仓库还没有任何提交，因此工单将使用一个独立的空文件夹。",
  },
  done: "已完成。",
  failed: (ticket, reason) => `工单 ${ticket} 失败。${reason}\n\n已做的工作仍然保留，恢复工单即可重试。`,
  stopped: (ticket) => `工单 ${ticket} 已停止，已做的工作仍然保留。`,
  staysStopped: (ticket) =>
    `工单 ${ticket} 已停止，发送消息不会重新启动它。请在看板上恢复，或使用 \`/resume ${ticket}\`（聊天）、\`superagent resume ${ticket}\`（命令行），然后重新发送。`,
  held: "Router 无法判断这条消息的归属，已暂存，等你决定。",
  awaits: (ticket) => `它在等待工单 ${ticket} 的结果。`,
};

const japanese: Phrases = {
  received: (ticket, title) => `チケット ${ticket} として受け付けました：${title}`,
  emptyFolder: {
    "no-repository": "このフォルダーは git リポジトリではないため、専用の空フォルダーで作業します。",
    "no-commit": "このリポジトリにはまだコミットがないため、専用の空フォルダーで作業します。",
  },
  done: "完了しました。",
  failed: (ticket, reason) =>
    `チケット ${ticket} は失敗しました。${reason}\n\n作業内容は残っています。再開すると再試行します。`,
  stopped: (ticket) => `チケット ${ticket} を停止しました。作業内容は残っています。`,
  staysStopped: (ticket) =>
    `チケット ${ticket} は停止中で、メッセージでは再開されません。ボード、チャットの \`/resume ${ticket}\`、または \`superagent resume ${ticket}\` で再開してから、もう一度送ってください。`,
  held: "Router がこのメッセージの宛先を判断できなかったため、保留しています。",
  awaits: (ticket) => `チケット ${ticket} の結果を待っています。`,
};

/** Picks by the script that carries the message. Two ideographs say about as much as one English word. */
export function phrasesFor(text: string): Phrases {
  const prose = text.slice(0, 2000).replace(/```[^]*?(?:```|$)|`[^`]*`|"[^"]*"|“[^”]*”/g, " ");
  const matches = (pattern: RegExp): number => prose.match(pattern)?.length ?? 0;
  const kana = matches(/[\p{sc=Hiragana}\p{sc=Katakana}]/gu);
  const han = matches(/\p{sc=Han}/gu);
  if ((kana + han) / 2 <= matches(/\p{sc=Latin}[!-~]*/gu)) return english;
  return kana > 0 ? japanese : chinese;
}
