from memory.items import sensitivity

MENTIONS = """passport is done; Renew my passport by 2027-03-01; get the passport at 9:30
The visa application is finished; pay the Visa bill of 1200 euros; I have a new passport photo
check when my passport expires; update my home address at the bank; my ID card has arrived
the form asks for a date of birth; Passport is Done; 护照办好了; 明天9点去拿身份证; 签证的事完成了
提醒我3月5日交社保; 去银行更新住址"""
DETAILS = """My passport number is X1234567; Passport no. C01X00T47; 123-45-6789 is my SSN
my passport expires in May 2030; my ID number ends in 4711; SSN: 6789; I hold a german passport
I'm on an H-1B visa; my visa was refused; My passport is Irish; I was born on 3 May 1990
Date of birth: 03.05.1990; my home address is Elm Cottage, Leeds; 护照号：E12345678
我的身份证是11010519491231002X; 我的签证明年3月到期; 我1990年出生; 住址是北京市朝阳区
我持加拿大护照"""


def each(texts):
    return texts.replace("\n", "; ").split("; ")


def test_identity_takes_a_detail_and_not_only_the_name_of_a_document():
    assert [text for text in each(MENTIONS) if sensitivity(text)] == []
    assert [text for text in each(DETAILS) if sensitivity(text) != "identity"] == []
