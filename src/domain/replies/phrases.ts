const english = {
  received: (ticket: string, title: string) => `Received as ticket ${ticket}: ${title}`,
  emptyFolder: {
    "no-repository": "This folder is not a git repository, so the ticket gets an empty folder of its own.",
    "no-commit": "This repository has no commit yet, so the ticket gets an empty folder of its own.",
  },
  done: "Done.",
  failed: (ticket: string, reason: string) =>
    `Ticket ${ticket} failed. ${reason}\n\nIts work is kept. Resume it to try again.`,
  stopped: (ticket: string) => `Ticket ${ticket} is stopped. Its work is kept.`,
  staysStopped: (ticket: string) =>
    `Ticket ${ticket} is stopped, and a message does not restart it. Resume it on the board, with \`/resume ${ticket}\` in chat, or with \`superagent resume ${ticket}\`, then send your message again.`,
  staysStoppedAfterOverrule: (ticket: string) =>
    `Ticket ${ticket} stays stopped, because something besides the overruled message also stopped it. Resume it to continue.`,
  discardedBeforeDelivery: (ticket: string) =>
    `Ticket ${ticket} was discarded before this message reached it, so nothing was started. Send it again to start a new ticket.`,
  messageHeld: "The Router could not decide which ticket this message belongs to, so it is held until you decide.",
  picturesUnseen: "This ticket's model cannot see pictures, so please describe what matters in words.",
  waitsForTicket: (ticket: string) => `It waits for the result of ticket ${ticket}.`,
  waitsForReading: (cap: number) =>
    `It waits because unread results have reached the limit of ${cap} (superagent.maxUnreadResults). To start it, settle one in the inbox, or move it to the front.`,
  deviceOffline: (device: string) => `Its device, ${device}, is offline. The ticket continues when the device is back.`,
  waitsForDevice: (requester: string) => `It waits for a device that takes tickets from ${requester}.`,
  waitsForFiles: "It waits for the machine that has its files to connect as a device.",
  waitsForMachine: {
    turn: "It waits for its turn to build, while other builds use this machine's cores.",
    memory: "It waits until this machine has more free memory.",
  },
  commandEnded: (ticket: string, overuse: string, rule: string) =>
    `A command of ticket ${ticket} was ended, because it ${overuse}. ${rule} The ticket goes on.`,
  overuse: {
    memory: "used too much memory",
    processes: "started too many processes",
    disk: "wrote too much to the disk",
  },
  commandLimit: (limit: string, setting: string) => `The limit is ${limit} (${setting}).`,
  machineRanOut: "This machine had almost none left.",
  specialist: (name: string) => `Its specialist is ${name}.`,
  agent: (name: string) => `Its agent is ${name}.`,
  failedWithoutReason: (ticket: string) =>
    `Ticket ${ticket} failed. Its work is kept, and whoever runs Superagent can see why.`,
  waitsForOwner: (ticket: string) => `Ticket ${ticket} waits for a decision by whoever runs Superagent.`,
  messageTooLong: (limit: string) =>
    `This message is longer than ${limit} characters, so nothing was started. Send a shorter one.`,
  investigated: "Superagent looked into this by itself, reproduced the problem, and has a fix.",
  /** Replaces the Worker's summary when an unknown sender reported the bug, since that sender may have steered it. */
  fixFound: "A maintainer will review it.",
  pullRequest: (url: string) => `Pull request: ${url}`,
  notPublished: (ticket: string) => `The changes are kept as ticket ${ticket}, for whoever runs Superagent to review.`,
  notPushed: "These changes have not been pushed. Superagent keeps trying, and whoever runs it can see why.",
  pushed: "The changes are pushed.",
  pushedWithoutPullRequest: (branch: string) =>
    `These changes are pushed to the branch ${branch}. Its pull request could not be opened yet, and the link will follow.`,
  pullRequestEndedEarly: {
    merged: (ticket: string) =>
      `The pull request was merged before the work on your last message was in it, so that change is left out. Ticket ${ticket} is closed. Ask again for a new pull request.`,
    closed: (ticket: string) =>
      `The pull request was closed before the work on your last message was in it. Ticket ${ticket} is closed. Ask again if you still want that change.`,
  },
  stoppedFollowingPullRequest: (ticket: string) =>
    `Ticket ${ticket} has been closed, so Superagent no longer follows this pull request.`,
  resumed: (ticket: string) => `Ticket ${ticket} is resumed.`,
  nothingToResume: "There is no such stopped or failed ticket.",
  labels: {
    proven: "Proven: the project's checks pass, and a test fails without the fix and passes with it.",
    verified: "Verified: the project's checks pass.",
    checked: "Checked: the checks that ran have passed, but they are not enough to verify the change.",
    failing: "Failing: a check does not pass.",
    unchecked: "Unchecked: no check has run.",
  },
  remarks: (count: number) => ({
    broken: count === 1 ? "1 test fails." : `${count} tests fail.`,
    redBefore: count === 1 ? "1 test was already failing." : `${count} tests were already failing.`,
    missingTests: count === 1 ? "1 test no longer runs." : `${count} tests no longer run.`,
    changedTests: count === 1 ? "1 test was changed." : `${count} tests were changed.`,
    flaky: count === 1 ? "1 test is flaky." : `${count} tests are flaky.`,
    provenBy: count === 1 ? "1 test fails without the fix." : `${count} tests fail without the fix.`,
    failedFlows: count === 1 ? "1 flow in the browser fails." : `${count} flows in the browser fail.`,
    fixedFlows: "A flow in the browser fails without the fix.",
    droppedSteps: "A page or an expectation that had failed was left out.",
    consoleErrors: count === 1 ? "There is 1 new console error." : `There are ${count} new console errors.`,
    missingPictures: "A page could not be shown as the Worker asked.",
    uncheckedFiles: `No verify command covers ${count} of the changed files.`,
    leftOut: "Changes inside submodules are not in this result.",
    uncommitted: "The checks pass only with uncommitted work.",
    discardedBase: "The checks ran on top of a ticket that has since been discarded.",
    changedHooks: "It changes what git hooks run.",
    changedSettings: "It changes the settings of Superagent or the editor.",
    changedTasks: "It changes what the editor runs.",
    changedWorkflows: "It changes a CI workflow.",
    changedSpecialists: "It changes a specialist.",
    changedInstructions: "It changes instructions for agents.",
    deletedTestFiles: "It deletes test files.",
    changedTestFiles: "It changes test files.",
    migrations: "It changes a database's migrations or schema.",
    dependencies: "It changes dependencies.",
    manifests: "It changes a project's manifest.",
    size: "It is a large change.",
    noTests: "No tests were found.",
    exitCodeOnly: "No test results could be read, so only the exit code was used.",
  }),
  verdicts: {
    approve: "The Reviewer, a model, approves.",
    revise: "The Reviewer, a model, wants changes.",
    escalate: "The Reviewer, a model, asks a person to decide.",
    unreviewed: "It is not reviewed.",
  },
  findingsHeading: "Findings of Superagent's Reviewer, which is a model. They are only advice.",
  findingLabels: { high: "Reviewer, high", medium: "Reviewer, medium", low: "Reviewer, low" },
  changedFilesHeading: (count: number) => `Changed files (${count}):`,
  picturesElsewhere: (ticket: string) =>
    `Pictures from before and after the change are on Superagent's board, and \`superagent pictures ${ticket}\` saves them.`,
  checksHeading: "Checks, with their exit codes:",
};

/** What the runtime itself says in chats, mails and pull requests. Each `ticket` is a ticket's short id. */
export type Phrases = typeof english;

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
  staysStoppedAfterOverrule: (ticket) =>
    `工单 ${ticket} 仍处于停止状态，因为让它停止的不只是被改判的那条消息。恢复后即可继续。`,
  discardedBeforeDelivery: (ticket) =>
    `这条消息送达之前，工单 ${ticket} 已被丢弃，因此没有开始任何工作。如需新建工单，请重新发送。`,
  messageHeld: "Router 无法判断这条消息属于哪个工单，正在等你决定。",
  picturesUnseen: "此工单的模型看不到图片，请用文字说明图片中的要点。",
  waitsForTicket: (ticket) => `正在等待工单 ${ticket} 的结果。`,
  waitsForReading: (cap) =>
    `未读结果已达到上限 ${cap}（superagent.maxUnreadResults），工单正在等待。在收件箱中处理一项，或将工单移到队首，即可开始。`,
  deviceOffline: (device) => `设备 ${device} 已离线，恢复连接后工单会继续。`,
  waitsForDevice: (requester) => `正在等待一台接受 ${requester} 的工单的设备。`,
  waitsForFiles: "正在等待存有此工单文件的机器作为设备接入。",
  waitsForMachine: {
    turn: "其他构建正在使用本机的处理器核心，正在排队等待构建。",
    memory: "正在等待本机有更多可用内存。",
  },
  commandEnded: (ticket, overuse, rule) => `工单 ${ticket} 的一条命令因${overuse}而被终止。${rule}工单会继续进行。`,
  overuse: { memory: "占用内存过多", processes: "启动的进程过多", disk: "写入磁盘的数据过多" },
  commandLimit: (limit, setting) => `上限为 ${limit}（${setting}）。`,
  machineRanOut: "本机的该项资源已几乎耗尽。",
  specialist: (name) => `由专家 ${name} 负责。`,
  agent: (name) => `由智能体 ${name} 执行。`,
  failedWithoutReason: (ticket) => `工单 ${ticket} 失败。已做的工作仍然保留，原因已告知 Superagent 的管理者。`,
  waitsForOwner: (ticket) => `工单 ${ticket} 正在等待 Superagent 的管理者决定。`,
  messageTooLong: (limit) => `这条消息超过 ${limit} 个字符，因此没有开始任何工作。请缩短后重发。`,
  investigated: "Superagent 主动排查了这个问题，已复现并完成修复。",
  fixFound: "维护者会进行审阅。",
  pullRequest: (url) => `拉取请求：${url}`,
  notPublished: (ticket) => `更改保存在工单 ${ticket} 中，等待 Superagent 的管理者审阅。`,
  notPushed: "这些更改尚未推送。原因已告知 Superagent 的管理者，Superagent 会继续重试。",
  pushed: "更改已推送。",
  pushedWithoutPullRequest: (branch) => `这些更改已推送到分支 ${branch}。拉取请求暂时无法创建，链接稍后发送。`,
  pullRequestEndedEarly: {
    merged: (ticket) =>
      `拉取请求在你上一条消息的更改加入之前已被合并，因此其中不含该更改。工单 ${ticket} 已关闭。如需新的拉取请求，请重新提出。`,
    closed: (ticket) =>
      `拉取请求在你上一条消息的更改加入之前已被关闭。工单 ${ticket} 已关闭。如仍需要该更改，请重新提出。`,
  },
  stoppedFollowingPullRequest: (ticket) => `工单 ${ticket} 已关闭，Superagent 不再跟进此拉取请求。`,
  resumed: (ticket) => `工单 ${ticket} 已恢复。`,
  nothingToResume: "没有这样的已停止或已失败的工单。",
  labels: {
    proven: "已证实：项目的检查已通过，且有测试在修复前失败、修复后通过。",
    verified: "已验证：项目的检查已通过。",
    checked: "已检查：已运行的检查均通过，但不足以验证。",
    failing: "未通过：有一项检查失败。",
    unchecked: "未检查：没有运行任何检查。",
  },
  remarks: (count) => ({
    broken: `${count} 个测试失败。`,
    redBefore: `${count} 个测试原本就失败。`,
    missingTests: `${count} 个测试不再运行。`,
    changedTests: `${count} 个测试被修改。`,
    flaky: `${count} 个测试不稳定。`,
    provenBy: `${count} 个测试在没有此修复时失败。`,
    failedFlows: `${count} 个浏览器流程失败。`,
    fixedFlows: "有浏览器流程在修复前失败。",
    droppedSteps: "曾失败的页面或预期被去掉了。",
    consoleErrors: `有 ${count} 个新的控制台错误。`,
    missingPictures: "有页面未能按 Worker 的要求显示。",
    uncheckedFiles: `${count} 个更改的文件没有对应的验证命令。`,
    leftOut: "子模块内的更改不在此结果中。",
    uncommitted: "只有带上未提交的更改，检查才能通过。",
    discardedBase: "检查所基于的工单后来已被丢弃。",
    changedHooks: "更改了 git 钩子运行的内容。",
    changedSettings: "更改了 Superagent 或编辑器的设置。",
    changedTasks: "更改了编辑器运行的内容。",
    changedWorkflows: "更改了 CI 工作流。",
    changedSpecialists: "更改了专家的定义。",
    changedInstructions: "更改了给代理的指令。",
    deletedTestFiles: "删除了测试文件。",
    changedTestFiles: "修改了测试文件。",
    migrations: "更改了数据库的迁移或结构。",
    dependencies: "更改了依赖项。",
    manifests: "更改了项目的清单文件。",
    size: "更改规模较大。",
    noTests: "没有找到测试。",
    exitCodeOnly: "无法读取测试结果，因此以退出码为准。",
  }),
  verdicts: {
    approve: "Reviewer（模型）认可此更改。",
    revise: "Reviewer（模型）要求修改。",
    escalate: "Reviewer（模型）请人来决定。",
    unreviewed: "此更改未经审查。",
  },
  findingsHeading: "以下是 Superagent 的 Reviewer（模型）指出的问题，仅供参考。",
  findingLabels: { high: "Reviewer，高", medium: "Reviewer，中", low: "Reviewer，低" },
  changedFilesHeading: (count) => `更改的文件（${count}）：`,
  picturesElsewhere: (ticket) =>
    `更改前后的截图在 Superagent 的看板上，也可用 \`superagent pictures ${ticket}\` 保存。`,
  checksHeading: "检查及其退出码：",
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
  staysStoppedAfterOverrule: (ticket) =>
    `チケット ${ticket} は、判定を変更したメッセージ以外の理由でも停止されたため、停止したままです。続けるには再開してください。`,
  messageHeld: "Router がこのメッセージをどのチケットに渡すか判断できなかったため、あなたの判断を待っています。",
  picturesUnseen: "このモデルは画像を見られないため、画像の要点を文章で伝えてください。",
  waitsForTicket: (ticket) => `チケット ${ticket} の結果を待っています。`,
  waitsForReading: (cap) =>
    `未読の結果が上限の ${cap} 件 (superagent.maxUnreadResults) に達したため、待機しています。受信トレイで 1 件処理するか、先頭に移動すると開始します。`,
  deviceOffline: (device) => `デバイス ${device} がオフラインです。復帰すると再開します。`,
  waitsForDevice: (requester) => `${requester} のチケットを受け付けるデバイスを待っています。`,
  waitsForFiles: "ファイルを持つマシンがデバイスとして接続されるのを待っています。",
  waitsForMachine: {
    turn: "ほかのビルドがこのマシンのコアを使っているため、ビルドの順番を待っています。",
    memory: "このマシンの空きメモリが増えるのを待っています。",
  },
  commandEnded: (ticket, overuse, rule) =>
    `チケット ${ticket} のコマンドは、${overuse}ため終了されました。${rule}チケットは続行します。`,
  overuse: { memory: "メモリを使いすぎた", processes: "プロセスを起動しすぎた", disk: "ディスクに書き込みすぎた" },
  commandLimit: (limit, setting) => `上限は ${limit} です（${setting}）。`,
  machineRanOut: "このマシンにはほとんど空きがありませんでした。",
  specialist: (name) => `担当スペシャリストは ${name} です。`,
  agent: (name) => `担当エージェントは ${name} です。`,
  failedWithoutReason: (ticket) =>
    `チケット ${ticket} は失敗しました。作業内容は残っており、理由は Superagent の管理者に伝えてあります。`,
  waitsForOwner: (ticket) => `チケット ${ticket} は Superagent の管理者の判断を待っています。`,
  messageTooLong: (limit) =>
    `このメッセージは ${limit} 文字を超えているため、作業を開始していません。短くして送り直してください。`,
  investigated: "Superagent がこの問題を自主的に調べ、再現して修正しました。",
  fixFound: "メンテナーがレビューします。",
  pullRequest: (url) => `プルリクエスト：${url}`,
  notPublished: (ticket) => `変更はチケット ${ticket} に保存され、Superagent の管理者のレビューを待っています。`,
  notPushed: "この変更はまだプッシュされていません。理由は Superagent の管理者に伝えてあり、再試行を続けます。",
  pushed: "変更をプッシュしました。",
  pushedWithoutPullRequest: (branch) =>
    `この変更はブランチ ${branch} にプッシュ済みです。プルリクエストはまだ作成できていないため、リンクは後ほどお知らせします。`,
  pullRequestEndedEarly: {
    merged: (ticket) =>
      `最後のメッセージへの対応が入る前にプルリクエストがマージされたため、その変更は含まれていません。チケット ${ticket} はクローズされました。新しいプルリクエストが必要なら、もう一度依頼してください。`,
    closed: (ticket) =>
      `最後のメッセージへの対応が入る前にプルリクエストがクローズされました。チケット ${ticket} はクローズされました。その変更がまだ必要なら、もう一度依頼してください。`,
  },
  discardedBeforeDelivery: (ticket) =>
    `このメッセージが届く前にチケット ${ticket} が破棄されたため、何も開始していません。新しいチケットにするには、もう一度送信してください。`,
  stoppedFollowingPullRequest: (ticket) =>
    `チケット ${ticket} はクローズされたため、Superagent はこのプルリクエストを追跡しません。`,
  resumed: (ticket) => `チケット ${ticket} を再開しました。`,
  nothingToResume: "該当する停止中または失敗したチケットはありません。",
  labels: {
    proven: "実証済み：プロジェクトのチェックが成功し、テストは修正前に失敗、修正後に成功します。",
    verified: "検証済み：プロジェクトのチェックが成功しました。",
    checked: "チェック済み：実行したチェックは成功しましたが、検証には足りません。",
    failing: "不合格：失敗するチェックがあります。",
    unchecked: "未チェック：チェックは実行されていません。",
  },
  remarks: (count) => ({
    broken: `${count} 件のテストが失敗します。`,
    redBefore: `${count} 件のテストは以前から失敗しており、今も失敗します。`,
    missingTests: `${count} 件のテストが実行されなくなりました。`,
    changedTests: `${count} 件のテストが変更されました。`,
    flaky: `${count} 件のテストが不安定です。`,
    provenBy: `${count} 件のテストは修正がないと失敗します。`,
    failedFlows: `ブラウザーでのフローが ${count} 件失敗します。`,
    fixedFlows: "ブラウザーでのフローが修正なしでは失敗します。",
    droppedSteps: "失敗したページまたは期待条件が外されました。",
    consoleErrors: `新しいコンソールエラーが ${count} 件あります。`,
    missingPictures: "Worker の指定どおりに表示できなかったページがあります。",
    uncheckedFiles: `変更されたファイルのうち ${count} 件に検証コマンドがありません。`,
    leftOut: "サブモジュール内の変更はこの結果に含まれません。",
    uncommitted: "未コミットの変更がないとチェックが成功しません。",
    discardedBase: "チェックの土台にしたチケットは、その後破棄されました。",
    changedHooks: "git フックが実行する内容を変更しています。",
    changedSettings: "Superagent またはエディターの設定を変更しています。",
    changedTasks: "エディターが実行する内容を変更しています。",
    changedWorkflows: "CI ワークフローを変更しています。",
    changedSpecialists: "スペシャリストを変更しています。",
    changedInstructions: "エージェントへの指示を変更しています。",
    deletedTestFiles: "テストファイルを削除しています。",
    changedTestFiles: "テストファイルを変更しています。",
    migrations: "データベースのマイグレーションまたはスキーマを変更しています。",
    dependencies: "依存関係を変更しています。",
    manifests: "プロジェクトのマニフェストを変更しています。",
    size: "大きな変更です。",
    noTests: "テストが見つかりませんでした。",
    exitCodeOnly: "テスト結果を読み取れなかったため、終了コードで判定しました。",
  }),
  verdicts: {
    approve: "Reviewer（モデル）は問題なしと判断しました。",
    revise: "Reviewer（モデル）は修正を求めています。",
    escalate: "Reviewer（モデル）は人の判断を求めています。",
    unreviewed: "この変更は未レビューです。",
  },
  findingsHeading: "Superagent の Reviewer（モデル）による指摘です。あくまで助言です。",
  findingLabels: { high: "Reviewer・高", medium: "Reviewer・中", low: "Reviewer・低" },
  changedFilesHeading: (count) => `変更されたファイル（${count}）：`,
  picturesElsewhere: (ticket) =>
    `変更前後の画像は Superagent のボードにあり、\`superagent pictures ${ticket}\` で保存できます。`,
  checksHeading: "チェックと終了コード：",
};

/**
 * Chooses the language in which most of `text` is written, leaving out code and quotations.
 * Two Chinese or Japanese characters count as one English word.
 */
export function choosePhrases(text: string): Phrases {
  const prose = text.slice(0, 2000).replace(/```[^]*?(?:```|$)|`[^`]*`|"[^"]*"|“[^”]*”/g, " ");
  const countMatches = (pattern: RegExp): number => prose.match(pattern)?.length ?? 0;
  const kana = countMatches(/[\p{sc=Hiragana}\p{sc=Katakana}]/gu);
  const han = countMatches(/\p{sc=Han}/gu);
  if ((kana + han) / 2 <= countMatches(/\p{sc=Latin}[!-~]*/gu)) return english;
  return kana > 0 ? japanese : chinese;
}
