// Every phrase of the page as [English, Chinese]. The log and the pieces' names come from the server.
import { remembered } from "./dom.js";

const WORDS = {
  republic: ["Republic", "走向共和"],
  junqi: ["Junqi", "军棋"],
  republicPitch: [
    "Appoint cards to office for pay, and pay for every official you must dismiss. The richest wins.",
    "任命卡牌担任官职以领取俸禄，罢免官员则须缴纳罚金。最富有者获胜。",
  ],
  junqiPitch: [
    "Hidden armies of rock, scissors and paper. Find the enemy's flags before they find yours.",
    "石头、剪刀、布三军暗棋对垒。抢先夺下对方的全部军旗。",
  ],
  otherLanguage: ["中文", "English"],
  offline: ["The server does not answer. Is it still running?", "服务器没有响应，它还在运行吗？"],
  missing: ["That game is gone: the server may have been restarted.", "找不到这局游戏，服务器可能已重启。"],
  stale: ["The game had moved on, so nothing was played.", "对局已有变化，此操作未执行。"],
  refused: ["Not possible: {why}.", "无法执行：{why}"],
  start: ["Start the game", "开始游戏"],
  carryOn: ["Back to my game", "回到对局"],
  newGame: ["New game", "新对局"],
  hint: ["Hint", "提示"],
  resign: ["Resign", "认输"],
  sure: ["Give this game up?", "确定认输吗？"],
  cancel: ["Cancel", "取消"],
  close: ["Close", "关闭"],
  log: ["Log", "记录"],
  rules: ["Rules", "规则"],
  moreRules: ["More rules", "更多规则"],
  changed: ["Options in force", "本局选项"],
  yourSeat: ["Your seat", "你的座位"],
  you: ["You", "你"],
  player: ["Player {n}", "{n} 号玩家"],
  opponent: ["Opponent", "对手"],
  red: ["Red", "红方"],
  blue: ["Blue", "蓝方"],
  referee: ["Referee", "裁判"],
  waiting: ["The others are playing… Click or press a key to skip.", "对手行动中……点击或按键可跳过。"],
  hintFrom: ["{agent} would play", "{agent} 的选择"],
  value: ["Its value of your position: {value} (a sure win is about +1)", "局面估值：{value}（必胜约为 +1）"],
  over: ["The game is over.", "对局结束。"],
  seeResult: ["Result", "查看结果"],
  review: ["Look back", "复盘"],
  saveRecord: ["Save the record", "保存棋谱"],
  viewer: ["View", "视角"],
  gameNumber: ["Game (of {n})", "对局（共 {n} 局）"],
  moment: ["Moment", "进度"],
  first: ["First", "开头"],
  previous: ["Back", "上一步"],
  next: ["Forward", "下一步"],
  last: ["Last", "结尾"],
  autoplay: ["Play", "播放"],
  pause: ["Pause", "暂停"],

  chips: ["{n} chips", "{n} 筹码"],
  out: ["bankrupt", "已破产"],
  cardsLeft: ["{n} cards to draw", "牌堆剩余 {n} 张"],
  pays: ["pays {n}", "俸禄 {n}"],
  dismissed: ["Dismissed", "已罢免"],
  hand: ["Your hand", "你的手牌"],
  joker: ["joker", "王牌"],
  kings: ["Possible Kings: {n}", "可能的国王：{n}"],
  noKing: ["No King fits: the court contradicts itself", "没有可能的国王：朝廷自相矛盾"],
  noReferee: ["No referee: judge the court for yourself.", "没有裁判：请自行判断朝廷是否矛盾。"],
  pickCard: ["Your turn. Pick a card from your hand.", "轮到你了。请选择一张手牌。"],
  pickOffice: ["Now pick an office for {card}.", "请为 {card} 选择官职。"],
  fits: ["fits", "无矛盾"],
  leastFine: ["fine {n}", "罚金 {n}"],
  mustDismiss: [
    "Dismiss cards until a King fits. The dotted ones are the cheapest way.",
    "请罢免官员直到矛盾消除。虚线标出的是最省钱的办法。",
  ],
  mayDismiss: ["Settle, impeach, or dismiss more.", "可以结算、弹劾，或继续罢免。"],
  mustRepair: ["Challenged! Dismiss cards until a King fits; the fine is doubled.", "质疑成立！请罢免官员直到矛盾消除，罚金加倍。"],
  bonus: ["bonus", "俸禄"],
  fine: ["fine", "罚金"],
  net: ["net", "净得"],
  settle: ["Settle", "结算"],
  ruin: ["Settle (bankrupt)", "结算（将破产）"],
  impeach: ["Impeach", "弹劾"],
  impeachTerms: ["With {n} for, you pay nothing; otherwise {cost}.", "获 {n} 票赞成则免罚，否则须付 {cost}。"],
  dismiss: ["Dismiss {card}", "罢免 {card}"],
  motion: [
    "{who} asks for a vote. With {n} for, each supporter takes {bonus}; otherwise the mover pays {cost}.",
    "{who}发起弹劾。获 {n} 票赞成则赞成者各得 {bonus}，否则发起者须付 {cost}。",
  ],
  support: ["Support", "赞成"],
  oppose: ["Oppose", "反对"],
  mayChallenge: ["Does the court contradict itself? A wrong challenge costs nothing.", "朝廷是否自相矛盾？质疑错误没有惩罚。"],
  challenge: ["Challenge", "质疑"],
  pass: ["Pass", "不质疑"],

  round: ["Round {n}", "第 {n} 回合"],
  idleClocks: ["Moves without a fight", "连续未交战步数"],
  piecesLeft: ["{n} pieces", "{n} 子"],
  beats: ["beats", "克"],
  unknown: ["unknown piece", "未知棋子"],
  armKnown: ["arm known to both", "军种已公开"],
  post: ["empty", "空位"],
  railway: ["empty, railway", "空位，铁路"],
  camp: ["camp", "行营"],
  headquarters: ["headquarters", "大本营"],
  hq: ["HQ", "本营"],
  arrange: ["Set up: click two of your pieces to swap them.", "布阵：依次点击两枚棋子即可交换。"],
  flagRule: ["A flag must stand in a headquarters.", "军旗必须放在大本营。"],
  mineRule: ["A mine must stand in the back two rows.", "地雷必须放在最后两排。"],
  bombRule: ["A bomb may not stand in the front row.", "炸弹不能放在第一排。"],
  begin: ["To battle", "开战"],
  mixed: ["New, mixed", "换阵：混编"],
  sectors: ["New, by arm", "换阵：分军种"],
  load: ["Load…", "载入……"],
  saveGrid: ["Save grid", "存为文本"],
  saveJql: ["Save .jql", "存为 .jql"],
  chooseArms: ["Each sector, from your left", "各区的布局与军种（从左到右）"],
  tooLarge: ["That file is too large for a set-up.", "文件太大，不是布局文件。"],
  pickPiece: ["Your move. Pick a piece.", "轮到你了。请选择棋子。"],
  mustFight: ["Your move, and it must be an attack.", "轮到你了，这一步必须交战。"],
  pickTarget: ["Pick a lit post, or another piece.", "请选择亮起的位置，或改选其他棋子。"],
  cannotMove: ["That piece cannot move now.", "这枚棋子现在不能移动。"],
  cannotReach: ["It cannot go there.", "走不到那里。"],
  notThatOne: ["Pick one of the lit pieces.", "请选择亮起的棋子。"],
  promote: ["A victory! Pick the {piece} who becomes a {becomes}.", "获胜！请选择晋升为{becomes}的{piece}。"],
  offer: ["You may turn a {piece} into something else.", "你可以转换一枚{piece}。"],
  convert: ["Pick the {piece} that becomes a {becomes}.", "请选择转换为{becomes}的{piece}。"],
  demote: ["Losses: pick the {piece} who drops to {becomes}.", "伤亡：请选择降为{becomes}的{piece}。"],
  lastStand: ["Last stand: pick the {piece} who becomes a bomb.", "背水一战：请选择变为炸弹的{piece}。"],
  decline: ["Decline", "放弃"],

  num_players: ["Players", "人数"],
  challenges: ["No referee: players challenge", "无裁判，由玩家质疑"],
  majority: ["An impeachment needs", "弹劾通过条件"],
  "majority=table": ["half of the table", "全桌半数"],
  "majority=voters": ["half of the voters", "投票者半数"],
  "majority=with_proposer": ["half, counting the mover", "半数（发起者计为赞成）"],
  open_ballot: ["Open ballots", "公开投票"],
  dismiss_new_card: ["The new card may be dismissed", "可罢免刚任命的牌"],
  preset: ["Variant", "玩法"],
  "preset=standard": ["Standard: three arms", "标准：三军"],
  "preset=double": ["Double: 150 pieces a side", "双倍：每方 150 子"],
  "preset=total": ["Total: every optional rule", "全面：启用全部可选规则"],
  "preset=classic": ["Classic: ordinary Junqi", "经典：普通军棋"],
  arms: ["Arms", "军种数"],
  copies: ["Copies of each army", "每军份数"],
  deployment: ["Set-up", "布阵方式"],
  "deployment=players": ["by the players", "玩家布阵"],
  "deployment=random": ["at random", "随机布阵"],
  promotion: ["Promotion", "晋升"],
  conversion: ["Conversion", "转换"],
  counter_promotion: ["Promotion for a win by arms", "克制晋升"],
  veteran_promotion: ["Promotion for veterans", "战功晋升"],
  demotion: ["Demotion", "降级"],
  last_stand: ["Last stand", "背水一战"],
  camp_limit: ["Camp limit for", "行营限时对象"],
  "camp_limit=mobile_flag": ["mobile flags", "可移动军旗"],
  "camp_limit=all": ["all that move", "所有可动棋子"],
  idle_limit: ["Idle limit", "未交战步数上限"],
  idle_result: ["At the idle limit", "达到上限时"],
  "idle_result=loss": ["a loss", "判负"],
  "idle_result=draw": ["a draw", "和棋"],
  engineer_beats_bomb: ["Engineer beats bomb", "工兵胜炸弹"],
  mine_survives_bomb: ["Mine survives bomb", "地雷不怕炸弹"],
  marshal_shows_flag: ["A dead marshal shows the flag", "司令阵亡亮军旗"],

  republicRules: [
    `Each turn, draw a card and appoint one to an office. You earn that office's pay.
Nobody knows the King, but the court must fit some King. Against the King's card, a Queen has the same suit and the next value, a Lord the same value in another suit, a Bishop the next value in another suit, a Knight only the same suit, and a Soldier nothing in common. Ace and king are neighbours. Jokers fit anywhere.
A row is open only while it holds fewer cards than the row below it.
If no King fits, dismiss cards until one does. Each costs its office's pay.
Then settle, or impeach. If the vote carries, you gain and pay nothing, and each supporter takes your bonus. If it fails, you pay double and get no bonus.
Below zero chips you are out. When the deck runs out, the richest wins.`,
    `每回合摸一张牌，再任命一张手牌，领取该官职的俸禄。
没有人知道国王是谁，但朝廷必须与某位国王相符：王后与国王同花色且点数相邻，领主同点数不同花色，主教点数相邻且不同花色，骑士仅花色相同，士兵则毫无关联。A 与 K 相邻。王牌可任任何官职。
一行的牌数少于下一行时，才能向该行任命。
若没有任何国王相符，必须罢免官员直到相符，每罢免一人须付其俸禄作为罚金。
之后结算或发起弹劾。弹劾通过，你不得不失，赞成者各得你的俸禄；未通过，你付双倍罚金且没有俸禄。
筹码少于零即出局。牌堆抽完时，筹码最多者获胜。`,
  ],
  junqiRules: [
    `Take every enemy flag, or leave the enemy no troops or no move.
A piece moves one step along a road, or any distance straight along a railway. Engineers may turn corners. Flags, mines and pieces in a headquarters never move. A piece in a round camp cannot be attacked.
Rock beats scissors, scissors paper, and paper rock, whatever the ranks. Within one arm the higher number wins, and equals both die. A survivor's arm becomes public; ranks never do.
A bomb takes its foe with it. A mine stops all but engineers and bombs. In the standard game an engineer beats a bomb.
A winning officer promotes a junior. With two marshals an arm may turn a piece into a bomb, a mine or a mobile flag. That moves only in odd rounds, when it beats any rank, loses in even ones, and is removed after three turns in a camp.
Any fight resets both idle clocks. Do not let yours fill up.
Keys: arrows and Enter on the board, Esc to put a piece down, H for a hint.`,
    `夺取对方全部军旗，或使对方无兵可战、无棋可走，即获胜。
棋子沿公路走一步，或沿铁路直行任意步；工兵可在铁路上转弯。军旗、地雷和大本营中的棋子不能移动。圆形行营中的棋子不受攻击。
石头克剪刀，剪刀克布，布克石头，不论军衔。同一军种军衔高者胜，相同则同归于尽。幸存者的军种会公开，军衔始终保密。
炸弹与对手同归于尽。地雷只怕工兵和炸弹。标准玩法中工兵胜炸弹。
军官获胜后可晋升一名下级。一个军种有两名司令时，可把一枚棋子转换为炸弹、地雷或可移动军旗；后者只在奇数回合移动，奇数回合战胜任何军衔，偶数回合必败，在行营停留三回合会被移除。
任何交战都会把双方的未交战步数清零。别让自己的先到上限。
键盘：方向键和回车操作棋盘，Esc 取消选择，H 查看提示。`,
  ],
};

let chinese = (remembered.get("language") ?? navigator.language).startsWith("zh");
export const names = {}; // offices, arms and kinds

export const isChinese = () => chinese;
export const say = (pair) => pair[Number(chinese)];

export function switchLanguage() {
  chinese = !chinese;
  remembered.set("language", chinese ? "zh" : "en");
}

export function t(key, parts = {}) {
  return say(WORDS[key] ?? [key, key]).replace(/\{(\w+)\}/g, (_, name) => parts[name]);
}

export const choiceName = (option, value) =>
  WORDS[`${option}=${value}`] ? t(`${option}=${value}`) : String(value);

export const seatName = (game, seat) =>
  game === "junqi" ? t(["red", "blue"][seat]) : t("player", { n: seat });
