input()
a = list(map(int, input().split()))
print(max(sum(a[i:j]) for j in range(len(a) + 1) for i in range(j)))
