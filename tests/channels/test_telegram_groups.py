"""Which of a group's messages on Telegram are meant for Tact, and what comes with them."""

from telegram import Update

from bot.channels.telegram.incoming import read

ANNA = {"id": 1001, "is_bot": False, "first_name": "Anna"}
TACT = {"id": 7, "is_bot": True, "first_name": "Tact"}
GROUP = {"id": -5, "type": "supergroup"}


def message(sender=ANNA, **fields):
    return {"message_id": 1, "date": 1, "chat": GROUP, "from": sender, **fields}


def heard(text, **fields):
    update = Update.de_json({"update_id": 1, "message": message(text=text, **fields)})
    arrival = read(update, "7", "tact_bot")
    return arrival and arrival.what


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
