"""The tools that a request needs are on offer at once, so that a weak model need not ask."""

import itertools
import json

import pytest

from tests.shared import shared_file

# WorkBench's actions and domains, as Tact's tools.
TOOLS = {
    "calendar": "list_events",
    "email": "search_email",
    "calendar.create_event": "create_event",
    "calendar.update_event": "update_event",
    "calendar.delete_event": "delete_events",
    "email.send_email": "send_email",
    "email.reply_email": "reply_email",
    "email.forward_email": "forward_email",
    "email.delete_email": "organise_email",
}
# Model-written and model-labelled.
CHINESE = {
    "list_events delete_events": [
        "删掉我12月13日的第一个会",
        "能帮我取消12月6号的第一场会议吗",
        "小王病了，把我和他的下一次见面取消",
        "科菲要离职了，以后跟他的会全都不要了",
        "周五十点半以后的都推掉",
        "下一个项目复盘不开了",
        "把明天下午的日程清空",
        "以后所有的每日站会都撤了吧",
        "幫我刪除下週三的第一個會議",
    ],
    "list_events update_event": [
        "把12月19日最后一个活动改名为闲聊",
        "下一次流程评审的名字换成客户洞察论坛",
        "周一和奥尔加的第一个会往后推半小时",
        "把下次头脑风暴延长到一个半小时",
        "产品发布分析顺延一天",
        "下一场同步会的标题改成季度总结",
        "把和李娜的一对一挪到下午三点",
    ],
    "list_events find_free_slots create_event": [
        "如果我最近九天没见过艾莎，就从明天起找第一个空档约她聊半小时",
        "12月8日下午两点和拉吉建一个一小时的会，叫预算讨论",
        "我好像该和索菲亚聊聊了，查查三天内碰过头没有，没有就排三十分钟",
        "下周二上午十点跟陈伟过一下方案，一个钟头",
        "看看我哪天有空，约阿米尔喝杯咖啡",
        "给我和娜迪亚定个周四的复盘",
    ],
    "search_email organise_email": [
        "把尤纪最近三天发来的邮件都删了",
        "阿米尔这六天的来信全部清掉",
        "删除娜迪亚的上一封",
        "金秀发我的那些都扔进垃圾箱",
        "幫我把莉娜最近的郵件刪掉",
    ],
    "send_email": [
        "给科菲发封邮件，标题是任务进展，正文写“简报的事已经做完了”",
        "写信问德米特里什么时候有空",
        "跟莉娜说原型我接了，主题写任务更新",
        "麻烦知会一下阿米尔，接口有点问题",
        "发个email给奥尔加，说我明天交稿",
    ],
    "search_email reply_email": [
        "回复尤纪关于答谢晚宴的最后一封邮件：谢谢，明天答复你",
        "陈伟最新那封，帮我回一句收到",
        "德米特里上次问团队协调的事，回他说没问题",
        "回覆莉娜最新的來信，說我會參加",
    ],
    "search_email forward_email": [
        "把关于博客标志设计的最新邮件转发给卡洛斯",
        "法蒂玛要莱拉最近发我的那封，转她一下",
        "阿纳亚最新的一封转给奥尔加和拉吉",
        "上周科菲发的年度预算，抄一份给娜迪亚",
    ],
    "search_email list_events create_event": [
        "找到10月19日关于供应链研讨的邮件，12月11日十二点和发件人开个一个半小时的会",
        "如果尤纪四天内没给我发过邮件，就周五中午约她半小时",
        "好久没有路易斯的消息了，这两天他没联系我的话，周二九点半约他聊聊",
        "跟11月27日那封创意工作坊的寄件人定在12月12日十一点半碰一下",
    ],
    "list_events send_email": [
        "给明天第一个会的参加者发邮件，提醒他们准时到",
        "周五要是跟拉吉有会，就写信告诉他我会晚到",
    ],
}
OTHERS = {
    "search_web fetch_url": [
        "what's in the news about the rail strike?",
        "look up the opening hours of the Prado",
        "is example.org/pricing still offering a free tier",
        "summarise https://example.org/a?b=1",
        "帮我搜一下京都的红叶什么时候最好看",
        "今天美元汇率是多少",
        "帮我查一下故宫周一开不开门",
        "深圳落户需要什么条件",
    ],
    "get_weather": [
        "do I need an umbrella?",
        "will it snow in Oslo",
        "明天杭州会下雨吗",
        "北京多少度",
    ],
    "calculate": [
        "what is 17% of 2340",
        "average these: 3, 9, 14",
        "帮我算一下月供",
        "12*37是多少",
        "五个人吃了640，每人多少",
    ],
    "change_setting": ["晚上十点以后别吵我"],
    "watch_mail": ["快递到了吱一声"],
}


@pytest.fixture
def offered(world, anna):
    topics = itertools.count(10_000)

    async def offered(request):
        """Each in a conversation of its own."""
        first = len(world.model.requests)
        await anna.says(request, thread=next(topics))
        return world.model.requests[first]

    return offered


async def missed(offered, needs):
    return [text for text, tools in needs if not tools <= set((await offered(text)).tools)]


async def test_public_requests(offered):
    needs = []
    for line in shared_file("data/workbench/tasks.jsonl").read_text().splitlines():
        task = json.loads(line)
        names = [*task["domains"], *(action.partition(".func")[0] for action in task["actions"])]
        needs.append((task["query"], {TOOLS[name] for name in names}))
    misses = await missed(offered, needs)
    assert needs
    assert len(misses) <= 0.05 * len(needs), misses


async def test_their_like_in_chinese(offered):
    needs = [(text, set(tools.split())) for tools, texts in CHINESE.items() for text in texts]
    misses = await missed(offered, needs)
    assert len(needs) >= 40
    assert len(misses) <= 0.05 * len(needs), misses


async def test_the_web_weather_and_calculation_attach_only_when_wanted(offered):
    needs = [(text, set(tools.split())) for tools, texts in OTHERS.items() for text in texts]
    assert await missed(offered, needs) == []
    for text in (
        "mail bob@example.com that I am late",
        "move the 3/4 review",
        "明天三点开会",
        "查一下我的日程",
    ):
        assert not {"search_web", "get_weather", "calculate"} & {*(await offered(text)).tools}, text


async def test_small_talk_attaches_no_group(world, offered):
    core = [
        name for name, tool in world.app.tact.tools.items() if tool.core and tool.group.in_private
    ]
    for words in ("hi", "Thanks!", "good morning", "你好", "谢谢", "早上好", "哈哈，好的"):
        request = await offered(words)
        assert request.tools == core, words
        assert request.tokens <= 900
