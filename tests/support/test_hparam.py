def test_parsing_overriding_and_refusals(same_on_both):
    migration = same_on_both("""
        import copy
        import pickle
        from tensorflow.contrib.training.python.training import hparam

        def fresh():
            return tf.contrib.training.HParams(
                n=1, rate=0.5, on=False, text="a", sizes=[1, 2], pair=(0.1, 0.2), nothing=None
            )

        def attempt(action, *arguments):
            settings = fresh()
            try:
                result = getattr(settings, action)(*arguments)
            except (ValueError, KeyError, TypeError) as error:
                result = type(error).__name__
            print(action, arguments, repr(result), settings)

        for text in [
            "", "n=3,rate=1e-3, on=true,text=b c/d.e", "on=0", "on=2", "on=yes", "n=1.5", "n=-2,", "text=",
            "sizes=[3, 4 5],n=2", "sizes=[]", "sizes=3", "n=[3]", "sizes[0]=7", "sizes[0]=[7]", "n=1,n=2",
            "other=1", "n", "n = 4", " n=4", "rate=2", "pair=[1,2]", "nothing=1", "text=a=b", "sizes=[1]x",
        ]:
            attempt("parse", text)
        for name in fresh().values():
            for value in 2, 2.5, True, "s", None, [3], [2.5], (1, 2), np.int64(3), np.float32(2):
                print(name, type(value).__name__, end=" ")
                for action in "set_hparam", "get":
                    try:
                        settings = fresh()
                        getattr(settings, action)(name, value)
                        print(type(getattr(settings, name)).__name__, getattr(settings, name), end=" ")
                    except ValueError:
                        print("refused", end=" ")
                print()
        for name, value in ("n", 2), ("nothing", 2), ("new", []), ("new", [1]), ("values", 1):
            attempt("add_hparam", name, value)
        attempt("del_hparam", "n")
        attempt("del_hparam", "other")
        attempt("get", "other", 4)
        attempt("parse_json", '{"rate": 1, "sizes": [5]}')
        attempt("override_from_dict", {"other": 1})
        attempt("set_from_map", {"n": 9})
        attempt("to_json", 1, (",", ":"), True)
        for text in "a[0]=1,a[ 2 ]=3,z=4", "a[0]=1,a[0]=2", "a=1,a[0]=2", "a[0]=1,a=[2]":
            try:
                print(hparam.parse_values(text, {"a": int}, ignore_unknown=True))
            except ValueError:
                print("refused")
        print("n" in fresh(), "x" in fresh(), copy.deepcopy(fresh()), pickle.loads(pickle.dumps(fresh())))
        old = b"ctensorflow.contrib.training.python.training.hparam\\nHParams\\n."
        print(pickle.loads(old) is type(fresh()))
    """)
    assert migration.exit_status == 0
