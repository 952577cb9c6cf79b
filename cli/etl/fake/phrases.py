"""List the slots of a sentence for each language, in order. Any choice from each slot is grammatical."""

_SLOTS = {
    "en": [
        """the old ferryman, a young chemist, our neighbour, the village baker, her cousin, a tired nurse,
        the harbour master, an apprentice, the librarian, a travelling judge, the night porter, his landlady,
        a careful surveyor, the choir leader, my grandfather, the new teacher, a farmer, the museum guide""",
        """repaired, described, borrowed, painted, measured, forgot, discovered, photographed, sold,
        examined, carried, cleaned, admired, ordered, sketched, returned, weighed, hid""",
        """a wooden boat, the copper kettle, several maps, an iron gate, the family piano, two lanterns,
        a box of letters, the kitchen clock, some garden tools, a silver compass, the winter coats,
        a stack of plates, the broken ladder, an empty barrel, three bicycles, the telescope, a rug""",
        """before breakfast, with great patience, after the storm, during the festival, without any help,
        near the station, on a cold morning, behind the school, to everyone's surprise, late that evening,
        while it rained, beside the river, for a friend, in early spring, despite the noise, at the market""",
    ],
    "de": [
        """der alte Fährmann, eine junge Ärztin, unser Nachbar, die Bäckerin, mein Großvater, ein Lehrling,
        die Lehrerin, der Förster, ihre Schwester, ein müder Gärtner, die Wirtin, der Bürgermeister""",
        """reparierte, beschrieb, verkaufte, bemalte, entdeckte, vergaß, prüfte, putzte, bestellte,
        zeichnete, versteckte, bewunderte""",
        """am frühen Morgen, nach dem Sturm, ohne fremde Hilfe, während des Festes, hinter der Schule,
        mit großer Geduld, im letzten Winter, neben dem Bahnhof, trotz des Lärms, für einen Freund""",
        """ein hölzernes Boot, den Kessel, mehrere Landkarten, das eiserne Tor, zwei Laternen, die Küchenuhr,
        einen Kompass, die warmen Mäntel, drei Fahrräder, das Fernrohr, eine Leiter, den Teppich""",
    ],
    "fr": [
        """le vieux passeur, une jeune chimiste, notre voisin, la boulangère, mon grand-père, un apprenti,
        cette infirmière, le gardien, sa cousine, un fermier, la directrice, leur professeur""",
        """répara, décrivit, emprunta, mesura, oublia, découvrit, vendit, examina, nettoya, admira,
        commanda, dessina""",
        """une barque légère, la bouilloire, plusieurs cartes, le portail, deux lanternes, une horloge,
        quelques outils, la boussole, les manteaux, trois vélos, une échelle cassée, le tapis""",
        """avant le déjeuner, avec beaucoup de patience, après la tempête, pendant la fête, sans aucune aide,
        près de la gare, derrière l'école, malgré le bruit, pour un ami, au début du printemps""",
    ],
    "es": [
        """el viejo barquero, una joven química, nuestro vecino, la panadera, mi abuelo, un aprendiz,
        aquella enfermera, el cartero, su hermana, un granjero, la maestra, el alcalde""",
        """arregló, describió, pintó, midió, olvidó, encontró, vendió, revisó, limpió, llevó, dibujó,
        escondió""",
        """una barca de madera, la olla, varios mapas, la puerta, dos linternas, el reloj, unas herramientas,
        la brújula, los abrigos, tres bicicletas, una escalera rota, la alfombra""",
        """antes del desayuno, con mucha paciencia, después de la tormenta, durante la fiesta, sin ayuda,
        cerca del puente, detrás de la escuela, a pesar del ruido, para un amigo, muy temprano""",
    ],
    "ru": [
        """старый паромщик, молодой химик, наш сосед, деревенский пекарь, мой дедушка, новый учитель,
        усталый врач, ночной сторож, её брат, опытный лесник, местный судья, этот садовник""",
        """починил, описал, покрасил, измерил, забыл, нашёл, продал, осмотрел, почистил, заказал,
        нарисовал, спрятал""",
        """деревянную лодку, медный чайник, несколько карт, железные ворота, два фонаря, кухонные часы,
        серебряный компас, зимнее пальто, три велосипеда, сломанную лестницу, пустую бочку""",
        """перед завтраком, с большим терпением, после грозы, во время праздника, без всякой помощи,
        возле вокзала, за школой, несмотря на шум, для своего друга, ранней весной""",
    ],
    "zh": [
        """年老的船夫, 年轻的医生, 我们的邻居, 村里的面包师, 我的祖父, 新来的老师, 图书管理员, 她的表哥,
        一位农民, 值夜班的护士, 这个学徒, 博物馆的导游""",
        """在早饭之前, 非常耐心地, 在暴风雨过后, 趁着过节, 独自一人, 在车站附近, 在学校后面, 为了朋友,
        昨天晚上, 去年春天, 小心翼翼地""",
        """修好了, 描述了, 借走了, 测量了, 发现了, 卖掉了, 检查了, 擦干净了, 订购了, 画下了, 藏起了,
        搬来了""",
        """一条木船, 那把铜壶, 几张地图, 一扇铁门, 两盏灯笼, 厨房的钟, 一些工具, 银色的指南针, 冬天的大衣,
        三辆自行车, 一架梯子, 那块地毯""",
    ],
    "ja": [
        """年老いた船頭は, 若い医者は, 隣の人は, 村のパン屋は, 私の祖父は, 新しい先生は, 図書館の司書は,
        彼女のいとこは, ある農家は, 夜勤の看護師は, その見習いは, 町の案内人は""",
        """朝食の前に, 辛抱強く, 嵐のあとで, 祭りの間に, たった一人で, 駅の近くで, 学校の裏で, 友達のために,
        昨日の夜, 去年の春, 注意深く""",
        """木の小舟を, 銅のやかんを, 何枚かの地図を, 鉄の門を, 二つの提灯を, 台所の時計を, 庭の道具を,
        銀の磁石を, 冬の上着を, 三台の自転車を, 壊れたはしごを""",
        """直しました, 説明した, 借りてきた, 測っていた, 見つけました, 売ってしまった, 調べました, 磨いた,
        注文した, 描いていた, 隠しておいた, 運びました""",
    ],
}
SLOTS = {
    language: [[phrase.strip() for phrase in slot.split(",")] for slot in slots]
    for language, slots in _SLOTS.items()
}
UNSPACED = ("zh", "ja")
