"""How people ask for each group of tools, so that it is on offer in the model's first call.

A cue only offers tools, so it may be generous. What counts as having asked for a change is a
narrower pattern, beside that tool. The calendar's and mail's cues are in their own packages.
"""

import re
from dataclasses import dataclass
from functools import cached_property

_ENDS = 1000  # characters; in a long paste, the request stands before or after it


@dataclass(frozen=True)
class Cue:
    """Each half is compiled when first needed. A word also ends where Chinese follows it."""

    english: str
    chinese: str

    def search(self, text: str) -> bool:
        if len(text) > 2 * _ENDS:
            text = f"{text[:_ENDS]}\n{text[-_ENDS:]}"
        return bool(self._english.search(text) or (not text.isascii() and self._han.search(text)))

    @cached_property
    def _english(self) -> re.Pattern[str]:
        return re.compile(self.english, re.A | re.I | re.S)

    @cached_property
    def _han(self) -> re.Pattern[str]:
        return re.compile(self.chinese, re.S)


def _unless(other: str, cue: str) -> str:
    return rf"\A(?!.*(?:{other})).*?(?:{cue})"


_N = r"[\d一二两三四五六七八九十百千万半]"
_DROP = r"(删|去掉|不要了|不用|不对|错了|过时|清掉|关[掉了])"
_ME = (
    r"((告[诉知]|知会|通知|提醒|[叫喊戳找发]|[发推]给)一?[下声]?我|[跟和给]我[说讲报]"
    r"|[吱说叫喊]一?声)"
)

REMINDERS = Cue(
    r"remind|\b(tasks?|snooze|postpone|reschedule|cancel|alarms?|timers?)\b"
    r"|\b(move|push|change|kill|drop) the .{1,30} one\b",
    r"提醒|任务|推迟|取消|闹[钟铃]|鬧鐘|[计定]时|叫醒|[叫喊]我起|(别|不用|不要)再?[叫喊催提响]"
    rf"|那[个条].{{0,10}}({_DROP}|[改换调挪推][到成]|[早晚]{_N}|提前)",
)
MEMORY = Cue(
    r"forget|erase|procedure|next time|(save|remember) (this|that|how|it)|from now on"
    r"|\b(you (know|remember) about|your memory|don.?t (keep|store|remember)|always do)\b",
    r"忘[记掉了]|抹[掉去]|清[除空]|流程|下次(?![^，]*(哪|几|什么|啥))|做法|步骤|记忆|记错|当我没[说讲]|你记[的着下过]"
    r"|(别|不用|不要|不许)[^，。]{0,10}(记|存)|(以后|往后|今后|下回).{0,20}([按照]|这[么样]|直接|沿用)"
    rf"|(那[条句]|关于我|我(之前|以前|刚才?)?(跟你|告诉你|说)).{{0,20}}{_DROP}|脑子里|套路|模板",
)
SETTINGS = Cue(
    r"\b(settings?|language|english|chinese|time ?zone|read.?only|pause|unpause|resume|buffer"
    r"|work(ing)? (hours|days)|I work|always allow|I(['’]m| am) (now )?in(?! (an?|the|love|bed)\b)"
    r"|I live in|(moved|fly(ing)?) to|(landed|arrived|back) in|quiet|disturb|digest|mute|notices"
    r"|notifications|(don.?t|stop|no( more)?) (tell|messag|bother|notif|ping|text|bug)\w*"
    r"|travel\w*|trip|leave me alone|(morning|daily) (summary|brief\w*)|(of|chat|my) history)\b",
    r"打[扰擾搅]|摘要|[早晨简]报|屏蔽|通知(?![我下一])|推送|静音|勿扰|安静|消停|出差|旅行|别再|不要再"
    r"|(别|不要|不用|少)[^，。]{0,5}([吵烦找]我|给我[发推]|[发弹推]消息|[发推]给?我|[跟和]我[说提])"
    r"|不想再?(听|看到|收)"
    r"|[设設][置定]|语言|中文|汉语|英[文语]|[时時][区區差]|只读|暂停|始终允许|(不用|别)(每次|再|老)?都?问"
    r"|我(现在|人|已经|这[周几两]天?)在|我在(?![想看听吃做写学等玩问说忙])"
    r"|我(已经|刚)?[飞搬]?[到回来][^，。]{2,6}了"
    r"|出声|吭声|闭嘴|午休|休息时间|啥都别|什么都别|[歇停]一?会|每[天日].{0,4}(总结|汇总|简讯)"
    r"|搬[到去来]|[当本]地时间|时间.{0,2}[按跟]|(工作|作息)时间|[点也不要才]半?[上下]班|[上下]班时间"
    r"|朝.晚.|[单双]休|间隔|缓冲"
    rf"|之间.{{0,6}}[留空隔]|(最多|顶多|不超过).{{0,6}}{_N}[次条]|(聊天|对话|历史|消息)记录",
)
TASKS = Cue(
    r"routine|to.?dos?\b|action items?|my list|\b(every|each|daily|weekly|monthly|on \w+days"
    r"|mornings|evenings|tasks?|watch(es|ing)|goals?|often|reopen|(is|are|it['’]s) done|finished"
    r"|(tick|cross|check)(ed)? (\w+ )?off|stop|outstanding"
    r"|are you (keeping|tracking|monitoring))\b",
    r"每[天周週日月个晚早隔逢]|每(星期|礼拜)|天天|定[期时]|例行|固定|待[办辦]|任务|行动项|关注|目标"
    rf"|隔{_N}*个?(天|周|小时)|工作日|(以后|月[底初]|周.|[早晚]上).{{0,8}}都[帮给要]"
    r"|[做办干弄忙交买修写取寄][完好妥]了|[做办]完|记[个件]事|活儿|[欠拖]着|还有.{0,4}事|完成|搞[定完]|[划勾][掉了上]|打个?勾"
    r"|[没要](干|做|办|弄|处理)(?!什么|啥|嘛)|别再|不要再|停[掉止了一]|[暂先]停|恢复|频率|太频繁"
    r"|(不用|别|不要)再?(盯|跟|看着|蹲|推|发|报)"
    r"|(盯|跟踪|监控)着?的?.{0,8}(啥|什么|哪些|那|撤|关|删|取消|不要)",
)
GOALS = Cue(
    r"\b(goals?|budget\w*|habits?|help me|manage my|spen[dt]|paid|bought|slept|log|chart|progress"
    r"|(want|trying|need|like) to (lose|quit|save|cut|get fit|stop)|hold me|accountable"
    r"|streak|(ran|walked|swam|cycled|weigh(ed)?) \d+\w*)\b|[$€£¥] ?\d"
    r"|\d ?(€|euros?|dollars?|pounds)|\A[a-z]+ \d+[.,]\d\d\Z",
    r"目标|预算|习惯|帮我(管|改|养|减)|坚持|监督|督促|记个?[账帐]|记一?笔|[花买]了|花.?多少|打个?卡|进[度展]"
    r"|[抽吸]烟|没(喝酒|熬夜|运动|跑)|健身|锻炼|自律"
    rf"|(加油|打车|[早午晚]饭|外卖|买.{{1,4}}|[充付交]了?){_N}{{2}}"
    r"|控制在|减[肥重脂]|体重|[存攒省]点?钱|戒[烟酒糖掉了]|早睡|开[销支]|花[销费]|支出|超支|能花|做不到"
    rf"|(别|不|不能|不要)超过?{_N}|[瘦减胖存攒][了到下够]?{_N}+(斤|公斤|万|千|kg)|{_N} ?[块元]"
    rf"|([跑走游骑背读练学睡]|[了完]){_N}+ ?个?"
    r"(公里|千米|步|米|单词|页|本|分钟|小时|杯|组|圈|俯卧|k)"
    r"|\A[一-鿿]{2,5} ?\d+(\.\d+)?\Z",
)
WATCHES = Cue(
    r"\b(watch|monitor|track|keep an eye|look out|follow[ -]up|chase|(shout|heads.up|(tell|notify"
    r"|alert|ping|warn|remind|wake|let) me( know)?) (if|when|whenever|once|as soon|the moment))",
    r"关注|盯|留[意心]|跟踪|追踪|监[控测]|跟进|降价|补货|[看守]着点?|蹲[一个]|第一时间|一有|一旦"
    rf"|([了就]|的话|的时候|时(?![后候]))[^。]{{0,6}}{_ME}|(如果|要是|万一|等|有(?!没有)).{{1,30}}{_ME}"
    r"|[跌涨降][破到过]|低于|(了|的话|要是.{1,20})(就|马上|立刻|记得)?(通知|提醒|告知)",
)
# What is the person's own, or has tools of its own, is not looked for on the web.
_NOT_ON_THE_WEB = (
    r"日[程历记]|行程|安排|会议|[个的开有场]会|有?空[闲档吗]|有空|邮[件箱]|[封来]信|收件|提醒|闹钟|待办|任务"
    r"|笔记|记[忆录得]|天气|预算|[我你](的|们|有|还|都|之前|上次|最近|今天|明天|[跟和])|发[给我来的]|[找回]我"
)
# Any question of fact that is about neither of the two, nor the weather, a sum or "that one".
_ABOUT_THE_WORLD = (
    r"\A([帮给替]我|请问|我想(知道|问)|你知道)?+(?!.*([你我咱]|那[个条封]|来着|为[什啥]|什么是|意[思义]|天[儿好]"
    r"|[雨雪冷热穿度]|[乘除等]以?[于\d]|折|每人|有(事|局|约)|怎么才|现在几点))(?=.{6})"
    r".*?(什么|啥|哪|多[少久长远大高]|几|谁|怎么|咋|如何|[吗没][？?]?\Z|有没有|能不能|是不是|要不要)"
)
WEB = Cue(
    r"https?://|\bwww\.|(?<![\w@.-])[\w-]+(\.[\w-]+)*\.(com|org|net|io|cn|gov|edu)(?![\w@])"
    r"|\b(google (?!cal|acc|meet)\w+|online|internet|web|website|wikipedia|news|headlines"
    r"|look (it |that |this )?up|research|search (for|about)|exchange rate"
    r"|opening (hours|times))\b|"
    + _unless(
        r"\b(my|our)\b|mail|inbox|calendar|meeting|\bevent|\bnotes?\b|remind|\btime\b|slot",
        r"\b(search|find (out|me)|who (won|is winning)|reviews|latest on|near(by)?|price of|bitcoin"
        r"|how much (is|are|does) (an?|the)|(stock|share) price|flights? (to|from)|any good)\b",
    ),
    r"上[网網]|[网網][上页頁站址友]|联网|官网|百度|谷歌|知乎|豆瓣|小红书|微博|新[闻聞]|热[搜点]|头条|汇率|攻略|"
    + _unless(
        _NOT_ON_THE_WEB,
        r"(?<![检调审抽])查|搜|[帮给替][我忙]找|找(找|一?下|一?[个家])|了解一?下|打听|推荐|附近|周边|哪家"
        r"|[股金油房票币菜]价|价[格钱位]|多少钱|行情|大盘|股[市票]|A股|基金|比特币|利率|比分|比赛|[赢输]了[没吗]"
        r"|谁[赢输]|冠军|上映|票房|口碑|评[价测分]|测评|排[名行]|值得|性价比|靠谱|最新|发[布售]|上市|政策|规定"
        r"|签证|限[号行]|路况|堵[车不吗]|航班|高铁|[机车门]票|怎么[走去]|营业|[开关闭][门馆园]|放假|调休"
        r"|好[吃玩看]的(?!\Z)|比比|对比|京东|淘宝|拼多多|功课|去.{1,8}(玩|旅游)|"
        + _ABOUT_THE_WORLD,
    ),
)
WEATHER = Cue(
    r"\b(weather|forecast|rain(s|ing|y)?|snow(s|ing)?|sunny|umbrella|temperature|storms?|humid\w*"
    r"|(how|is it|it be) (hot|cold|warm|windy|chilly|freezing)|nice (out|outside)|sunscreen"
    r"|need an? (jacket|coat)|should I wear)\b",
    r"天[气氣]|[气氣][温溫]|温[度差]|[下有大小暴阵雷这淋][雨雪]|雨[天停大]|[带打拿]把?[伞傘]|(多少|几)度"
    r"|[降升]温|[冷热熱晒闷潮](不[冷热熱晒闷潮]|[吗嗎么]|不\Z)|多[冷热]|(会|[天边面头]).{0,3}[很太挺特][冷热]"
    r"|[变转][冷暖凉热晴天]|暖和|凉快"
    r"|[台颱刮大]风|风大|[晴阴]天|[放天]晴|太阳[大吗]|出太阳|雾霾|空气(质量|怎|咋|好)|湿度|紫外线|寒潮|冷空气"
    r"|穿(啥|什么|多少|几件|短袖|秋裤|羽绒|外套|厚)|[加添带]件?(衣|外套)|[晒晾](被|衣)"
    r"|会不会下|适合(洗车|出)|天儿|(?<![今明后昨那这每几两一])天(好|咋|怎)"
    r"|淋[着湿到]|零下|[霜雹]|[起大有]雾|结冰|打雷|回南天|梅雨|[高低]温",
)
CALCULATION = Cue(
    r"\b(calculat\w+|compute|add up|sum of|total|average|median|percent(age)?|interest|mortgage"
    r"|square root|how many (days|weeks|hours)|how long (until|till|since)|split \D?\d+|convert"
    r"|\d+ (times|plus|minus|divided)|in(to)? (km|miles|kg|lbs|pounds|cm|inches|celsius|feet))\b"
    r"|\d\s*(%|[*×÷^]|\s[/+x]\s)\s*(\d|of\b)|\d{3}[/+]\d+(?![\d/])",
    r"[计計换折估]算|(?<![打就总])算[一算下个出]|帮我算|合计|总[和共]|一共|平均|百分之|利息|月供|年化|复利|房?贷"
    r"|多少天|(还有|还剩|过了|[相隔差])[几多]少?(天|周|久)|加起来|等于|平方|次方|开[方根]|[均平分]摊|AA|人均"
    rf"|每人|{_N}折|{_N} ?(乘|除以|[加减][上去]?) ?以? ?\d|{_N}(乘|除以)"
    rf"|{_N}[^，。]{{0,6}}([是合有换]|折合|换成)(多少|几)(?![号点度])"
    rf"|{_N}[^，]{{0,6}}[，,].{{0,20}}(多少|多大|几[号岁倍])|{_N}{{2}}.{{0,12}}(多少|多大|几[号岁倍])",
)
FILES = Cue(
    r"\b(csv|ics|spreadsheet|excel|export|download|(as|in|into|me) an? (\w+ )?file|chart|graph"
    r"|plot (it|th\w+|my)|txt|markdown)\b|\.md\b",
    r"[图圖]表|(柱状|柱形|条形|折线|曲线|饼状?|趋势|走势|统计|对比)图|[画做出成].{0,6}图|可视化|表格|导[出成入]"
    r"|下载|[成个份].{0,8}文[件档]|[成张个份]表(?![情白演示达])",
)
NOTES = Cue(
    r"\b(notes?|files?|jot|write (\w+ )?down|list|journal|docs?|documents?)\b|\.(md|txt)\b",
    r"[笔筆日周手]记|日志|文[件档]|备忘|[清购物书菜歌]单|记事|便[签条]|纪要|摘[抄录]|本子|[进到在].{0,6}[本簿](里|上|\Z)"
    r"|[那这]篇|[写抄]下来"
    r"|我(之前|以前|上次)?[写记][的过]",
)
