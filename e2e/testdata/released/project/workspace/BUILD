genrule(name = "note", outs = ["note.txt"], cmd = "echo note > $@")
