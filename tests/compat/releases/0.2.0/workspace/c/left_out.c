#error "`sources` takes this file out"
