// The short rules, as [English, Chinese, when it applies].
import { h } from "./dom.js";
import { say } from "./words.js";

const RULES = {
  republic: [
    ["Each turn, draw a card and appoint one to an office. You earn that office's pay.",
      "每回合摸一张牌，再任命一张手牌，领取该官职的俸禄。"],
    ["Nobody knows the King, but the court must fit some King. Against the King's card, a Queen has the same suit and the next value, a Lord the same value in another suit, a Bishop the next value in another suit, a Knight only the same suit, and a Soldier nothing in common. Ace and king are neighbours. Jokers fit anywhere.",
      "没有人知道国王是谁，但朝廷必须与某位国王相符：皇后与国王同花色且点数相邻，领主同点数不同花色，主教点数相邻且不同花色，骑士仅花色相同，士兵则毫无关联。A 与 K 相邻。王牌可任任何官职。"],
    ["The Soldiers' row is always open; another, only while it holds fewer cards than the row below.",
      "士兵行随时可以任命；其他各行须牌数少于下一行。"],
    ["If no King fits, dismiss cards until one does. Each costs its office's pay.",
      "若没有任何国王相符，必须罢免官员直到相符，每罢免一人须付其俸禄作为罚金。"],
    ["Then settle, or impeach. If the vote carries, you gain and pay nothing, and each supporter takes your bonus. If it fails, you pay double and get no bonus.",
      "之后结算或发起弹劾。弹劾通过，你不得不失，赞成者各得你的俸禄；未通过，你付双倍罚金且没有俸禄。"],
    ["No referee checks the court. After each turn the others may challenge, and a mover who is caught repairs it at twice the fine.",
      "没有裁判检查朝廷。每回合结束时其他玩家可以质疑，被抓到矛盾者须以双倍罚金修补。", (rules) => rules.challenges],
    ["Below zero chips you are out. When the deck runs out, the richest wins.",
      "筹码少于零即出局。牌堆抽完时，筹码最多者获胜。"],
  ],
  junqi: [
    ["Take every enemy flag, or leave the enemy no troops or no move.",
      "夺取对方全部军旗，或使对方无兵可战、无棋可走，即获胜。"],
    ["A piece moves one step along a road, or any distance straight along a railway. Engineers may turn corners. Flags, mines and pieces in a headquarters never move. A piece in a round camp cannot be attacked.",
      "棋子沿公路走一步，或沿铁路直行任意步；工兵可在铁路上转弯。军旗、地雷和大本营中的棋子不能移动。圆形行营中的棋子不受攻击。"],
    ["The higher number wins a fight, and equals both die. Engineers are lowest. Ranks stay secret.",
      "交战时军衔（数字）高者胜，相同则同归于尽，工兵最小。军衔始终保密。"],
    ["But rock beats scissors, scissors paper, and paper rock, whatever the ranks. A survivor's arm becomes public.",
      "但石头克剪刀，剪刀克布，布克石头，不论军衔。幸存者的军种会公开。", (rules) => rules.arms > 1],
    ["A bomb takes its foe with it. A mine stops any attacker but an engineer.",
      "炸弹与对手同归于尽。除工兵外，进攻地雷的棋子都会阵亡。"],
    ["An engineer beats a bomb.", "工兵胜炸弹。", (rules) => rules.engineer_beats_bomb],
    ["A mine survives a bomb.", "地雷不会被炸弹炸掉。", (rules) => rules.mine_survives_bomb],
    ["When a marshal dies, its arm's flag is shown.", "司令阵亡时，亮出其军种的军旗。", (rules) => rules.marshal_shows_flag],
    ["A winning officer promotes a junior of its arm.", "军官获胜后，晋升同军种的一名下级。", (rules) => rules.promotion],
    ["An officer who wins by arms rises one to three ranks.", "军官凭军种克制获胜后，晋升一至三级。", (rules) => rules.counter_promotion],
    ["An officer rises for every third other win in attack, and every fourth in defence.",
      "不靠克制的胜利中，军官每进攻获胜三次或防守获胜四次，晋升一级。", (rules) => rules.veteran_promotion],
    ["With two marshals an arm may turn a piece into a bomb, a mine or a mobile flag. That moves only in odd rounds, when it beats any rank; it loses in even ones, and is removed after three turns in a camp.",
      "一个军种有两名司令时，可把一枚棋子转换为炸弹、地雷或可移动军旗；后者只在奇数回合移动，奇数回合战胜任何军衔，偶数回合必败，在行营停留三回合会被移除。", (rules) => rules.conversion],
    ["Every second death in one arm and rank demotes a senior.", "同一军种同一军衔每阵亡两人，一名上级降一级。", (rules) => rules.demotion],
    ["An arm with no flag promotes no more, and each of its deaths turns its lowest officer into a bomb.",
      "失去军旗的军种不再晋升，每阵亡一子，其最低级的军官变为炸弹。", (rules) => rules.last_stand],
    ["Any piece is removed after three turns in a camp.", "任何棋子在行营停留三回合都会被移除。", (rules) => rules.camp_limit === "all"],
    ["Any fight resets both idle clocks. If yours fills up, you lose.",
      "任何交战都会把双方的未交战步数清零。先达到上限的一方判负。", (rules) => rules.idle_result === "loss"],
    ["Any fight resets both idle clocks. If one fills up, the game is drawn.",
      "任何交战都会把双方的未交战步数清零。任一方达到上限即为和棋。", (rules) => rules.idle_result === "draw"],
    ["Keys: arrows and Enter on the board, Esc to put a piece down, + and − to zoom, H for a hint.",
      "键盘：方向键和回车操作棋盘，Esc 取消选择，+ 和 − 缩放，H 查看提示。"],
  ],
};

export const rulesText = (game, rules) =>
  h("ul", {}, RULES[game].map((line) => (line[2]?.(rules) ?? true) && h("li", {}, say(line))));
