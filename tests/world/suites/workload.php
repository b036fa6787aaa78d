<?php
// Prints a digest of each extension's work. Most of them wrap a library that calls malloc.
declare(strict_types=1);

mt_srand(1);
$words = [];
for ($i = 0; $i < 20000; $i++) {
    $words[] = ['été', 'Straße', 'ключ', 'word'][$i % 4] . base_convert((string) mt_rand(), 10, 36);
}

$checks = [
    'json' => fn() => json_decode(json_encode(array_chunk($words, 7)), true),
    'pcre' => fn() => preg_replace_callback('/\d+/u', fn($m) => strrev($m[0]), $words),
    'zlib' => fn() => gzuncompress(gzcompress(implode(' ', $words))),
    'mbstring' => fn() => array_map(fn($w) => mb_ereg_replace('[A-F]+', '-', mb_strtoupper($w)), $words),
    'intl' => function () use ($words) {
        (new Collator('de_DE'))->sort($words);
        return transliterator_transliterate('Any-Latin', implode(' ', array_slice($words, -500)));
    },
    'dom' => function () use ($words) {
        $document = new DOMDocument();
        $root = $document->appendChild($document->createElement('words'));
        foreach ($words as $word) {
            $root->appendChild($document->createElement('word', $word));
        }
        return array_map('strval', simplexml_load_string($document->saveXML())->xpath('//word[contains(., "z")]'));
    },
    'pdo_sqlite' => function () use ($words) {
        $database = new PDO('sqlite::memory:');
        $database->exec('create table words (word text); create index by_word on words (word)');
        $insert = $database->prepare('insert into words values (?)');
        foreach ($words as $word) {
            $insert->execute([$word]);
        }
        return $database->query('select substr(word, 1, 6), count(*) from words group by 1 order by 1')->fetchAll();
    },
    'gmp' => fn() => array_map(fn($n) => gmp_strval(gmp_fact($n)), range(1, 5000, 50)),
    'gd' => function () {
        $image = imagecreatetruecolor(800, 600);
        for ($i = 0; $i < 300; $i++) {
            imagefilledellipse($image, mt_rand(0, 799), mt_rand(0, 599), 90, 60, mt_rand(0, 0xffffff));
        }
        imagepng(imagescale($image, 500), 'image.png');
        return file_get_contents('image.png');
    },
];
foreach ($checks as $extension => $check) {
    echo $extension, ' ', md5(serialize($check())), "\n";
}
