// The server gives its causes in English. These are the same in Chinese.
import { isChinese, names, say, t } from "./words.js";

// As in "rock flag".
function piece(words) {
  const known = words.split(" ").map((word) => names.arms[word] ?? names.kinds[word]);
  return known.filter(Boolean).map(say).join("");
}

const CAUSES = [
  [/the game is over/, "对局已经结束"],
  [/the game is not over/, "对局尚未结束，不能查看他人的秘密"],
  [/not your turn/, "还没有轮到你"],
  [/the battle has begun/, "已经开战，不能再布阵"],
  [/finish setting up/, "请先完成布阵"],
  [/nobody sets up/, "本局不需要布阵"],
  [/nothing to take back/, "没有可以撤回的操作"],
  [/no enemy piece/, "那里没有对方的棋子"],
  [/you have no piece on (\w+)/, (post) => `${post} 上没有你的棋子`],
  [/(\d+) games are in progress/, (n) => `已有 ${n} 局未完成，请先下完或删除一局`],
  [/holds (\d+) games?, so no game/, (n) => `文件中只有 ${n} 局`],
  [/no such game/, "找不到这局游戏，它可能已经结束或被删除"],
  [/has this game open/, "另一个 hiddenranks play 已打开此局，请在那里继续，或先停止它"],
  [/nothing to undo/, "没有可以撤销的改动"],
  [/nothing to redo/, "没有可以重做的改动"],
  [/name is 1 to (\d+)/, (n) => `名称须为 1 到 ${n} 个文字、数字、空格或连字符`],
  [/for another board/, "这个名称已用于另一种棋盘的布局"],
  [/no set-up is saved/, "没有这个名称的布局"],
  [/unknown seat/, "没有这个座位"],
  [/the decision now is/, "现在不能做这个决定"],
  [/line (\d+): '(.*?)' is no piece/, (n, word) => `第 ${n} 行的“${word}”不是棋子`],
  [/line (\d+): /, (n) => `文件第 ${n} 行不是有效的棋谱或布局`],
  [/unknown opponent/, "本次启动没有提供这位对手"],
  [/plays? only|has no entry|weights in/, "这位对手不会下这种规则"],
  [/need cards to be at least (\d+)/, (n) => `牌数至少要有 ${n} 张`],
  [
    /^pay: the (\w+)'s pay must be .*?from (\d+) to (\d+)/,
    (office, low, high) => `${say(names.offices[office])}的俸禄须在 ${low} 到 ${high} 之间`,
  ],
  [/^pay: the (\w+)'s pay must/, (office) => `${say(names.offices[office])}的俸禄须是整数`],
  [/some row must pay/, "至少要有一种官职的俸禄大于 0"],
  [
    /^(\w+) must be .*?from (\d+) to (\d+)/,
    (name, low, high) => `“${t(name)}”须在 ${low} 到 ${high} 之间`,
  ],
  [/^(\w+) must be a whole number/, (name) => `“${t(name)}”须是整数`],
  [
    /it has (\d+) columns, and this board has (\d+)/,
    (has, wanted) => `布局有 ${has} 列，而棋盘有 ${wanted} 列`,
  ],
  [/has (\d+) rows, not (\d+)/, (wanted, has) => `布局应有 ${wanted} 行，而不是 ${has} 行`],
  [/\(J1\)/, "布局的行列数不对"],
  [/the army has/, "棋子的种类或数量不对（J3）"],
  [/the (\w+ \w+) on .*\(J4\)/, (words) => `${piece(words)}不能放在那里（J4）`],
  [/only camps may be/, "除行营外不能有空位（J4）"],
  [/mixes arms/, "混编的布局不能存为 .jql"],
  [/\.jql layout/, "这不是有效的 .jql 布局文件，或文件数目不对"],
  [/UTF|not text/, "这不是文本文件"],
  [/\((J\d+|R\d+)\)/, (rule) => `这不符合规则 ${rule}`],
];

export function cause(english) {
  const found = isChinese() && CAUSES.find(([pattern]) => pattern.test(english));
  // An option goes by its label on the page.
  if (!found) return english.replace(/^\w+(?= must be)/, (name) => t(name));
  const [pattern, chinese] = found;
  const [, ...parts] = pattern.exec(english);
  return typeof chinese === "function" ? chinese(...parts) : chinese;
}
