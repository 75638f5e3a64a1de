"""Which of a group's messages on Telegram are meant for Tact, and what comes with them."""

from telegram import Update

from bot.channels.telegram.incoming import Reader

ANNA = {"id": 1001, "is_bot": False, "first_name": "Anna"}
TACT = {"id": 7, "is_bot": True, "first_name": "Tact"}
GROUP = {"id": -5, "type": "supergroup"}


def message(sender=ANNA, **fields):
    return {"message_id": 1, "date": 1, "chat": GROUP, "from": sender, **fields}


def read(reader, **fields):
    update = Update.de_json({"update_id": 1, "message": message(**fields)})
    return [each.what for each in reader.read(update, "7", "tact_bot") if each.is_addressed]


def heard(text, **fields):
    return next(iter(read(Reader(), text=text, **fields)), None)


def test_a_whole_album_is_heard_whichever_item_names_it():
    reader, names = Reader(), []
    for name, caption in [("a1", ""), ("b1", ""), ("a2", "@tact_bot compare"), ("a3", "")]:
        file = {"file_id": name, "file_unique_id": name, "file_name": name}
        items = read(reader, document=file, caption=caption, media_group_id=name[0])
        names += [said.attachments[0].name for said in items]
    assert names == ["a1", "a2", "a3"]


def test_its_name_inside_an_address_is_no_mention():
    assert heard("write to ben@tact_bot.example") is None
    assert heard("see https://social.example/@tact_bot") is None
    assert heard("@Tact_Bot, write to ben@tact_bot.example").text == "write to ben@tact_bot.example"
    assert heard("你好@tact_bot").text == "你好"
    assert heard("/remind@tact_bot in 5 min tea").text == "/remind in 5 min tea"


def test_another_bots_command_is_not_run_even_in_reply_to_tact():
    reply = {"reply_to_message": message(TACT, text="Done")}
    assert heard("/new@other_bot", **reply) is None
    assert heard("/new@tact_bot", **reply).command == ("new", "")


def test_a_reply_brings_the_file_of_an_anonymous_admin():
    stand_in = {"id": 1087968824, "is_bot": True, "first_name": "Group"}
    file = {"file_id": "f", "file_unique_id": "u", "file_name": "plan.pdf"}
    posted = message(stand_in, sender_chat=GROUP, document=file)
    (attachment,) = heard("@tact_bot what is this?", reply_to_message=posted).attachments
    assert (attachment.name, attachment.is_passed_on) == ("plan.pdf", True)
